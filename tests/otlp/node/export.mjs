// Exports a good and a bad record of each signal as JSON. Arguments: the service's URL, and a solve.
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http";
import { OTLPMetricExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const [url, solve] = process.argv.slice(2);
const resource = resourceFromAttributes({ "service.name": "node" });

const logExporter = new OTLPLogExporter({ url: `${url}/v1/logs`, compression: "gzip" });
const logs = new LoggerProvider({
  resource,
  processors: [new BatchLogRecordProcessor({ exporter: logExporter })],
});
const broken = JSON.parse(solve);
broken.metrics.searchHealth.hMean = Number.NaN;
for (const body of [JSON.parse(solve), broken, "starting up"]) {
  logs.getLogger("solver").emit({ body });
}

const metricExporter = new OTLPMetricExporter({ url: `${url}/v1/metrics` });
const meters = new MeterProvider({
  resource,
  readers: [new PeriodicExportingMetricReader({ exporter: metricExporter })],
});
const credit = meters.getMeter("trainer").createGauge("hindsight_credit");
credit.record(0.125, { env_id: 0 });
credit.record(-1, { env_id: 1 });

const traces = new BasicTracerProvider({
  resource,
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url: `${url}/v1/traces` }))],
});
for (const tokens of [30, "thirty"]) {
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "acme",
    "gen_ai.usage.input_tokens": tokens,
  };
  traces.getTracer("agent").startSpan("chat small", { attributes }).end();
}

await Promise.all([logs.shutdown(), meters.shutdown(), traces.shutdown()]);
