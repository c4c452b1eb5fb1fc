"""The dashboard's queries, run by Prometheus's engine on what urtrace sends.

Debian's Prometheus is too old to take OTLP, so OpenTelemetry's own exporter translates the names.
"""

import enum
import json
import types
import typing
from pathlib import Path

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk.metrics import MeterProvider
from prometheus_client import CollectorRegistry

from tests.export.receivers import attributes, exported
from tests.support import run

DASHBOARD = Path(__file__).parents[2] / "dashboards/grafana/urtrace.json"


def is_of(value, kind):
    """Whether what Grafana's models made of some JSON has the types that they declare."""
    origin, inside = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return any(is_of(value, choice) for choice in inside)
    if origin is typing.Literal or isinstance(kind, enum.EnumType):
        return value in (inside or list(kind))
    if origin is list:
        return isinstance(value, list) and all(is_of(item, inside[0]) for item in value)
    fields = typing.get_type_hints(type(value)) if hasattr(value, "to_json") else {}
    is_kind = isinstance(value, int | float if kind is float else origin or kind)
    return is_kind and all(is_of(getattr(value, name), fields[name]) for name in fields)


def is_within(part, whole):
    if isinstance(part, dict):
        return all(key in whole and is_within(part[key], whole[key]) for key in part)
    return all(map(is_within, part, whole)) if isinstance(part, list) else part == whole


def fits_grafanas_schema(text):
    """The models drop the keys that they do not know."""
    register_default_plugins()
    model = Dashboard.from_json(json.loads(text))
    kept = json.loads(JSONEncoder().encode(model))
    return is_of(model, Dashboard) and is_within(json.loads(text), kept)


def test_it_fits_grafanas_own_schema():
    assert fits_grafanas_schema(DASHBOARD.read_text())


@pytest.mark.parametrize(
    "slip", [("legendFormat", "legend"), ('"h": 8', '"h": "8"'), ('"multi",', '"many",')]
)
def test_the_schema_notices_a_slip(slip):
    assert not fits_grafanas_schema(DASHBOARD.read_text().replace(*slip))


def as_prometheus_series(sinks):
    registry = CollectorRegistry()
    meter = MeterProvider([PrometheusMetricReader(registry=registry)]).get_meter("urtrace")
    for metric in (m for sink in sinks for m in sink.metrics[-1].scope_metrics[0].metrics):
        for point in metric.histogram.data_points:
            meter.create_histogram(metric.name, metric.unit).record(point.sum, attributes(point))
        create = meter.create_counter if metric.sum.is_monotonic else meter.create_up_down_counter
        for point in metric.sum.data_points:
            create(metric.name, metric.unit).add(point.as_int, attributes(point))
    for sample in (sample for family in registry.collect() for sample in family.samples):
        labels = sample.labels | {"job": "service", "instance": "process"}
        text = ",".join(f"{name}={json.dumps(value)}" for name, value in labels.items())
        yield {"series": f"{sample.name}{{{text}}}", "values": f"0+{sample.value:.9f}x10"}


def test_every_panel_finds_series_with_the_labels_of_its_legend(heat, record, tmp_path):
    sinks = [exported(heat), exported(record("none", URTRACE_PAUSED="1"))]
    checks = []
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        [target] = panel["targets"]
        query = target["expr"].replace("$__rate_interval", "5m")
        query = query.replace("$service", "service").replace("$instance", "process")
        for label in target["legendFormat"].replace("{", "").replace("}", "").split():
            labelled = f'label_replace({query}, "found", "yes", "{label}", ".+")'
            wanted = 'label_replace(vector(1), "found", "yes", "", "")'
            question = f"count(count by (found) ({labelled}) and on (found) {wanted})"
            checks.append(
                {
                    "expr": question,
                    "eval_time": "10m",
                    "exp_samples": [{"labels": "{}", "value": 1}],
                }
            )
    assert len(checks) == 12
    case = {
        "interval": "1m",
        "input_series": list(as_prometheus_series(sinks)),
        "promql_expr_test": checks,
    }
    (tmp_path / "checks.yml").write_text(json.dumps({"tests": [case]}))
    assert "SUCCESS" in run(["promtool", "test", "rules", tmp_path / "checks.yml"]).stdout
