// Loads narrows's services straight from the proto files. Nothing is generated.
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const folder = process.env.NARROWS_PROTOS ?? fileURLToPath(new URL("../../protos", import.meta.url));
const files = ["search_service", "play_service", "sensor"].map((name) => `narrows/v1/${name}.proto`);
const definition = loader.loadSync(files, { includeDirs: [folder], enums: String, longs: Number });

export const { SearchService, PlayService, SensorService } = grpc.loadPackageDefinition(definition).narrows.v1;

export const contains = (region, point) =>
  region.boxes.some((box) => point.every((x, axis) => box.low[axis] <= x && x < box.high[axis]));
