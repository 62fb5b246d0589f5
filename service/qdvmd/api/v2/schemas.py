"""The protocol's messages."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from qdvmd.api.schemas import Channels, Numbers

Parameters = dict[str, bool | int | float | str]
Batch = Annotated[list[Channels], Field(fail_fast=True)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    parameters: Parameters | None = None

    def parameter(self, name: str) -> bool | int | float | str | None:
        return self.parameters.get(name) if self.parameters else None


class InputTensor(Message):
    name: str
    shape: list[NonNegativeInt] = Field(max_length=8, fail_fast=True)
    datatype: str
    data: Numbers | Channels | Batch | None = Field(None, union_mode="left_to_right")


class RequestedOutput(Message):
    name: str


class InferRequest(Message):
    """`parameters` may hold `sample_rate_hz`."""

    id: str | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=16)


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[float] | list[str] | None = None
    parameters: Parameters | None = None


class InferReply(BaseModel):
    model_name: str
    model_version: str
    id: str
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    classes: list[str] = Field(description="The order of `probabilities`.")


class ModelReady(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class Health(BaseModel):
    live: bool
    ready: bool


class Failure(BaseModel):
    error: str
