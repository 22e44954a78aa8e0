"""Every RPC that `narrows serve` offers, found by reflection so that a new one cannot be left out."""

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from narrows.runtime.endpoint import MESSAGE_BYTES, Endpoint
from narrows.runtime.processes import ServeProcess

TOKEN = "a-token-for-this-test"
Code = grpc.StatusCode


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = f"sqlite:///{tmp_path_factory.mktemp('store')}/narrows.sqlite"
    with ServeProcess(
        "--store", store, "--log-level", "debug", env={"NARROWS_SUPERVISOR_TOKEN": TOKEN}
    ) as process:
        yield process
        assert TOKEN not in process.output


@pytest.mark.parametrize(
    ("token", "message", "code"),
    [
        pytest.param(None, b"", Code.UNAUTHENTICATED, id="no token"),
        pytest.param("nrw_unknown", b"", Code.UNAUTHENTICATED, id="unknown token"),
        pytest.param(TOKEN, b"\xff\xff\xff", Code.INVALID_ARGUMENT, id="malformed"),
        pytest.param(TOKEN, bytes(MESSAGE_BYTES + 1), Code.RESOURCE_EXHAUSTED, id="oversized"),
    ],
)
def test_every_rpc_refuses(server, token, message, code):
    endpoint, codes = Endpoint(server.address, token), {}
    with endpoint.channel() as channel:
        reflection = ProtoReflectionDescriptorDatabase(channel)
        pool = DescriptorPool(reflection)
        for service in (name for name in reflection.get_services() if name.startswith("narrows.")):
            for method in pool.FindServiceByName(service).methods:
                # On the wire, every kind of call is a stream each way.
                call = channel.stream_stream(f"/{service}/{method.name}")
                codes[method.full_name] = call(iter([message]), metadata=endpoint.metadata, timeout=60).code()
    assert "narrows.v1.PlayService.Tell" in codes
    assert codes == dict.fromkeys(codes, code)
