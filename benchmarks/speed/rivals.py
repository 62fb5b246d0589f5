"""Our own `Diagnoser` behind two general model servers. Its arguments are NAME PORT WORKERS BATCH."""

import json
import os
import sys
import tempfile
from pathlib import Path

import litserve
import numpy as np
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

from qdvmd import Diagnoser
from qdvmd.diagnosis.pooling import pool_runs
from qdvmd.diagnosis.windows import cut_batch

BATCH_WAIT_S = 0.001


def probabilities(diagnoser, windows):
    """The batched path that our own v2 route takes."""
    signals = np.asarray(windows, np.float32).reshape(-1, 1, 512)
    evidence = diagnoser.score(cut_batch(signals, None, diagnoser.manifest.input))
    return pool_runs(evidence, diagnoser.manifest.calibration, 1).probabilities


class Lit(litserve.LitAPI):
    def setup(self, device):
        self.diagnoser = Diagnoser.load()

    def decode_request(self, request):
        return request["samples"]

    def predict(self, windows):
        return probabilities(self.diagnoser, windows)

    def encode_response(self, output):
        return {"probabilities": output.ravel().tolist()}


class Ml(MLModel):
    async def load(self):
        self.diagnoser = Diagnoser.load()
        return True

    async def predict(self, payload):
        found = probabilities(self.diagnoser, NumpyCodec.decode_input(payload.inputs[0]))
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("probabilities", found)])


def run_litserve(port, workers, batch):
    api = Lit(max_batch_size=batch, batch_timeout=BATCH_WAIT_S * (batch > 1))
    server = litserve.LitServer(api, accelerator="cpu", workers_per_device=workers, fast_queue=True)
    server.run(host="127.0.0.1", port=port, num_api_servers=workers, log_level="error", generate_client_file=False)


def run_mlserver(port, workers, batch):
    folder = Path(tempfile.mkdtemp())
    server = {"host": "127.0.0.1", "http_port": port, "grpc_port": 0, "metrics_port": 0, "debug": False}
    model = {"name": "bearing", "implementation": "benchmarks.speed.rivals.Ml"}
    batching = {"max_batch_size": batch, "max_batch_time": BATCH_WAIT_S} if batch > 1 else {}
    (folder / "settings.json").write_text(
        json.dumps(server | {"parallel_workers": workers, "metrics_dir": str(folder)})
    )
    (folder / "model-settings.json").write_text(json.dumps(model | batching))
    program = Path(sys.executable).with_name("mlserver")
    os.environ["PYTHONPATH"] = str(Path.cwd())
    os.chdir(folder)
    os.execv(program, [program, "start", folder])


if __name__ == "__main__":
    {"LitServe": run_litserve, "MLServer": run_mlserver}[sys.argv[1]](*map(int, sys.argv[2:]))
