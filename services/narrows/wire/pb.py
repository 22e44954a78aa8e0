"""The messages of fusion and the selector, under one name: `pb.Question`."""

# ruff: noqa: F403
# mypy: disable-error-code="assignment"
from narrows.wire.v1.blob_service_pb2 import *
from narrows.wire.v1.catalog_service_pb2 import *
from narrows.wire.v1.evidence_pb2 import *
from narrows.wire.v1.log_pb2 import *
from narrows.wire.v1.play_service_pb2 import *
from narrows.wire.v1.player_pb2 import *
from narrows.wire.v1.player_service_pb2 import *
from narrows.wire.v1.search_pb2 import *
from narrows.wire.v1.search_service_pb2 import *
from narrows.wire.v1.selector_service_pb2 import *
from narrows.wire.v1.space_pb2 import *
from narrows.wire.v1.stored_pb2 import *
