// Service: how fast it is answering, and with which models.

import { read } from "../common/api.js";
import { h } from "../common/dom.js";
import { keepLive } from "../common/live.js";
import { latencyCard, LatencyHistory } from "./latency.js";
import { modelCard } from "./models.js";

const history = new LatencyHistory();

export function serviceView(signal) {
  const content = h("div.stack");
  const refresh = keepLive(content, signal, "the service", async () => {
    const [served, latency] = await Promise.all([read("v1/models", signal), read("v1/latency", signal)]);
    history.add(latency);
    const models = served.models.map((model) => modelCard(model, model.name === served.default));
    return [latencyCard(latency, history, served, () => refresh()), h("h2.group", "Models"), h("div.columns", models)];
  });
  return h("div.stack", h("div.title", h("h1", "Service")), content);
}
