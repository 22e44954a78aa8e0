// Creates a search and plays it to its end: node client.js [HOST:PORT]
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { PlayService, SearchService, contains } from "./protos.js";

const address = process.argv[2] ?? "127.0.0.1:50051";
const searches = new SearchService(address, grpc.credentials.createInsecure());
const play = new PlayService(address, grpc.credentials.createInsecure());
const call = (service, method, request) => promisify(service[method]).call(service, request);

const { searchId } = await call(searches, "createSearch", {
  settings: {
    space: { scene: { bounds: { low: [0, 0], high: [4000, 3000] }, tolerance: [10] } },
    players: [{ name: "radar", model: { name: "symmetric", parametersJson: '{"error": 0.1}' } }],
  },
});

const truth = [1234, 2345];
let { turn } = await call(play, "ask", { searchId, player: "radar" });
for (let count = 1; turn.question; count++) {
  const mistaken = count % 10 === 0;
  // One call gives an answer and returns the next question. With its request id it is safe to send again.
  ({ turn } = await call(play, "tell", {
    searchId,
    requestId: randomUUID(),
    question: { id: turn.question.id },
    answer: contains(turn.question.region, truth) !== mistaken ? "yes" : "no",
  }));
}

const { estimate, outcome } = await call(searches, "getEstimate", { searchId });
const { best, probability } = estimate;
console.log(JSON.stringify({ searchId, outcome, best: best.point.coordinates, probability, truth }));
searches.close();
play.close();
