"""The proof's parsers, on what the real tools printed on an H100 (CUDA 13.0, driver 580)."""

import re
import subprocess

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.proof import analysers, debugger, runner
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.bench import Failure
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.mi import Session, parse_record, readable
from ansible_collections.debuglab.cuda.plugins.plugin_utils.causes import find_cause
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof import with_cause
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import FIXTURES


def transcript(name):
    return (FIXTURES / f"h100/{name}.txt").read_text()


def failure_of(proof, *arguments):
    """Return the stage and the cause, as the controller names it from the host's result."""
    result = with_cause(runner.attempt(lambda: (proof(*arguments), "")))
    return result["stage"], result["cause"]


@pytest.fixture
def replay(tmp_path, monkeypatch):
    def inspect(text):
        (tmp_path / "said").write_text(text)
        x, y = re.findall(r'threadIdx="\((\d),(\d),0\)"', transcript("breakpoint"))[1]
        monkeypatch.setattr(debugger.secrets, "randbelow", lambda _: int(y) * 8 + int(x) - 1)
        seed = re.search(r"proof: result (\d+)063", text)
        argv = ["sh", "-c", 'cat "$0"; cat >/dev/null', tmp_path / "said"]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
            session = debugger.Debugger(Session(tool, 5))
            return debugger.inspect_kernel(session, int(seed[1]) if seed else 1, "-exec-run")

    return inspect


def test_a_stop_in_the_kernel_passes(replay):
    assert re.fullmatch(r"stopped in thread \(\d,\d,0\) and read \d+", replay(transcript("breakpoint")))


@pytest.mark.parametrize(
    "cause", ["no_device_debug_information", "no_debug_information", "wrong_architecture"]
)
def test_a_bad_build_is_named(replay, cause):
    assert failure_of(replay, transcript(cause)) == ("stop", cause)


@pytest.mark.parametrize(
    ("pattern", "changed", "stage", "cause"),
    [
        (r"\*stopped,CudaFocus=\{.*?\},", "*stopped,", "stop", "focus_on_host"),
        (r"\^done,CudaFocus=\{.*?\},", "^done,", "switch", "focus_on_host"),
        (r'\^done,value="\d+"', '^done,value="7"', "read", "wrong_value"),
        (r'reason="exited-normally"', 'reason="exited"', "result", "unexpected"),
    ],
)
def test_a_stop_alone_proves_nothing(replay, pattern, changed, stage, cause):
    text = re.sub(pattern, changed, transcript("breakpoint"))
    if stage == "stop":  # what running on to the end would print
        text = text[: text.index("^done,CudaFocus")] + '^done\n^running\n*stopped,reason="exited-normally"\n'
    assert failure_of(replay, text) == (stage, cause)


def test_a_hidden_gpu_is_named():
    assert find_cause(transcript("hidden_gpu")).id == "no_visible_device"


def test_attach_counts_only_with_the_focus_on_the_device_and_the_right_value():
    text = transcript("attach")
    seed = int(re.search(r"seed=(\d+)", text)[1])
    assert str(seed) in debugger.read_attach(text, seed)
    for wrong_text, wrong_seed in ((text, seed + 1), (text.replace("\nkernel 0,", "\nFocus not set"), seed)):
        with pytest.raises(Failure):
            debugger.read_attach(wrong_text, wrong_seed)


def test_the_sanitizer_must_name_the_planted_fault():
    assert "out-of-bounds" in analysers.read_sanitizer(transcript("sanitizer"))
    for output in "========= ERROR SUMMARY: 0 errors\n", "proof: error cudaErrorIllegalAddress\n":
        assert failure_of(analysers.read_sanitizer, output) == ("sanitize", "fault_missed")


def test_a_long_output_is_stored_short_and_its_error_is_still_found():
    output = "ERR_NVGPUCTRPERM\n" + "more output\n" * 100_000
    result = runner.attempt(lambda: (analysers.read_counters(output), ""))
    assert len(result["output"]) < 20_000 and with_cause(result)["cause"] == "counters_denied"


def test_the_counter_must_have_the_right_value():
    assert "64 threads" in analysers.read_counters(transcript("counters"))
    with pytest.raises(Failure):
        analysers.read_counters(transcript("counters").replace('"64"', '"n/a"'))


def test_nested_records_and_c_strings():
    record = parse_record(r'7^done,a={b=[{c="x,\"y\"}"},{c="\344\270\255"}],d=["1","2"]},e="\\"')
    assert record == ("^", "done", {"a": {"b": [{"c": 'x,"y"}'}, {"c": "中"}], "d": ["1", "2"]}, "e": "\\"})


@pytest.mark.filterwarnings("ignore:invalid .*escape sequence")
@given(st.text('^*=~&done,{}[]"\\ax1中', max_size=40))
def test_any_line_is_a_record_or_text(tail):
    assert parse_record(f"^done,{tail}").name == "done"
    assert isinstance(readable([tail, f'~"{tail}"']), str)
