// A sensor that narrows calls: node sensor.js [HOST:PORT], and then
//   narrows serve --sensor radar=grpc://127.0.0.1:50061 --detector spotter=grpc://127.0.0.1:50061
import grpc from "@grpc/grpc-js";
import { SensorService, contains } from "./protos.js";

const target = [123, 234]; // In place of the hardware that you would point at each region.

function answer({ request: { question } }, reply) {
  if (!question.region) return reply(null, { skip: true }); // A catalog's question.
  reply(null, { answer: contains(question.region, target) ? "yes" : "no" });
}

function scan(call, reply) {
  const chunks = [];
  call.on("data", ({ chunk }) => chunk && chunks.push(chunk)); // The first message is the search's brief.
  call.on("end", () => {
    const image = Buffer.concat(chunks); // The file, which you would hand to your model.
    if (!image.length) return reply(null, { evidence: [] }); // Not looked at.
    const box = ([x, y]) => ({ low: [x - 10, y - 10], high: [x + 10, y + 10] });
    reply(null, { evidence: [{ detections: { boxes: [box(target), box([40, 40])], scores: [0.7, 0.9] } }] });
  });
}

const server = new grpc.Server();
server.addService(SensorService.service, { answer, scan });
server.bindAsync(process.argv[2] ?? "127.0.0.1:50061", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(`Serving on port ${port}`);
});
