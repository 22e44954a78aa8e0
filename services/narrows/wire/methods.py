"""The gRPC services that clients call. Each RPC has a request of its own, which so names it."""

from google.protobuf.descriptor import MethodDescriptor

from narrows.wire.v1 import (
    blob_service_pb2,
    catalog_service_pb2,
    experiments_pb2,
    play_service_pb2,
    player_service_pb2,
    search_service_pb2,
    selector_service_pb2,
)

SERVICES = {
    name: service
    for module in (
        blob_service_pb2,
        catalog_service_pb2,
        experiments_pb2,
        play_service_pb2,
        player_service_pb2,
        search_service_pb2,
        selector_service_pb2,
    )
    for name, service in module.DESCRIPTOR.services_by_name.items()
}
METHODS = {method.input_type.name: method for service in SERVICES.values() for method in service.methods}
"""By the name of the request."""


def path_of(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"
