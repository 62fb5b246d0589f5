"""Calls the service as each client's own examples do. They pin old libraries, so they have a Python of their own."""

import asyncio
import json
import sys

import numpy as np


def tritonclient(port, batch):
    from tritonclient import http

    client = http.InferenceServerClient(f"127.0.0.1:{port}")
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("simulated")
    assert not client.is_model_ready("missing")
    name = client.get_model_metadata("simulated")["inputs"][0]["name"]
    tensor = http.InferInput(name, batch.shape, "FP32").set_data_from_numpy(batch)
    named = [
        http.InferRequestedOutput("fault", binary_data=False),
        http.InferRequestedOutput("probabilities"),
    ]
    for options in (
        {},
        {"outputs": named},
        {"request_compression_algorithm": "gzip"},
        {"request_compression_algorithm": "deflate"},
    ):
        result = client.infer("simulated", [tensor], **options)
        yield result.as_numpy("fault"), result.as_numpy("probabilities")


def kserve(port, batch):
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

    async def call(binary):
        client, url = InferenceRESTClient(RESTConfig(protocol="v2")), f"http://127.0.0.1:{port}"
        assert await client.is_server_live(url)
        assert await client.is_server_ready(url)
        assert await client.is_model_ready(url, "simulated")
        tensor = InferInput("samples", list(batch.shape), "FP32")
        tensor.set_data_from_numpy(batch, binary_data=binary)
        reply = await client.infer(url, InferRequest("simulated", [tensor]), model_name="simulated")
        await client.close()
        return [reply.get_output_by_name(name).as_numpy() for name in ("fault", "probabilities")]

    return [asyncio.run(call(binary)) for binary in (True, False)]


if __name__ == "__main__":
    library, port, path = sys.argv[1:]
    results = {"tritonclient": tritonclient, "kserve": kserve}[library](port, np.load(path))
    print(json.dumps([{"fault": faults.astype(str).tolist(), "probabilities": p.tolist()} for faults, p in results]))
