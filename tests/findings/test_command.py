import json

import pytest

from tests.findings.scenes import record
from tests.support import run, urtrace


@pytest.mark.parametrize(("scene", "status"), [("leak", 1), ("churn", 0)])
def test_only_an_error_fails_the_check(tmp_path, scene, status):
    [finding] = record(tmp_path, "opencl", scene).findings().itertuples()
    text, data = (urtrace("check", tmp_path, *flag, check=False) for flag in ([], ["--json"]))
    assert text.returncode == data.returncode == status
    assert f"{finding.severity}[{finding.rule}]: {finding.message}\n" in text.stdout
    report = json.loads(data.stdout)
    assert (report["errors"], report["warnings"]) == (status, 1 - status)
    assert report["findings"][0]["message"] == finding.message


def test_a_build_log_stays_text(tmp_path):
    record(tmp_path, "opencl", "build")
    text = urtrace("check", tmp_path, check=False).stdout
    assert "\n  | " in text
    assert "first_typo" in text
    assert "\x1b" not in text


def test_a_trace_with_no_calls_says_so(tmp_path):
    run(["true"], tmp_path)
    assert urtrace("check", tmp_path).stdout.startswith("Nothing was checked")


def test_what_is_not_a_trace_is_status_2(tmp_path):
    done = urtrace("check", tmp_path, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
