import json
import subprocess
import sys

import pytest

import callfront as cf

CLEAN = {"target": ["1000", "0100"], "sources": ["1010", "0110", "0010"]}


@pytest.fixture
def bank(tmp_path):
    (path := tmp_path / "bank.json").write_text(json.dumps(CLEAN))
    return path


def test_json_keys_are_the_results_attributes(command, bank):
    for verb in ("plan", "profile"):
        printed, result = command(verb, bank, "--json").json, getattr(cf, verb)(cf.load(bank))
        assert printed == result.to_json() and all(hasattr(result, key) for key in printed)
    assert (
        command("plan", bank, "--calls", 2, "--json").json.items() >= {"success": "1/2", "success_float": 0.5}.items()
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + json.dumps(CLEAN, indent=1).replace("\n", "\r\n"),
        '{"Target": ["1 0 0 0", " 0100 "], "SOURCES": [[1, 0, 1, 0], [0, 1.0, true, 0], "0,0,1,0"], "field": 2}',
    ],
)
def test_a_bank_as_people_type_it(bank, text):
    clean = cf.load(bank).to_json()
    bank.write_text(text, encoding="utf-8")
    assert cf.load(bank).to_json() == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"target": ["1000", "010"], "sources": []}', ["target row 2", "3 entries"]),
        ('{"target": ["10"], "sources": {"s": "12"}}', ["sources row 's', column 2", "GF(2)"]),
        ('{"target": ["10"], "sources": ["101"]}', ["sources rows have 3", "equally wide"]),
        ('{"target": [1000], "sources": []}', ["target row 1", '"1010"']),
        ('{"target": [], "sources": ["1"]}', ["target is empty"]),
        ('{"target": ["1"]}', ['no "sources"']),
        ('{"target": ["1"], "sources": [], "feild": 3}', ["'feild' is unknown"]),
        ('{"target": ["1"], "sources": {"a": "1", "a": "0"}}', ["'a' appears twice"]),
        ('{"target": ["1"], "sources": [], "version": 4}', ["upgrade"]),
        ('{"target": ["1"],\n "sources": ["1",]}', ["line 2, column"]),
        ("", ["empty"]),
    ],
)
def test_a_bad_bank_gets_one_line(command, bank, text, words):
    bank.write_text(text)
    assert command("plan", bank).refused("bank.json", *words)


def test_bad_usage_gets_one_line(command, bank):
    assert command("plan", bank, "--calls", -1).refused("calls is -1")
    assert command("plan", bank, "--calls", "many").refused("--calls")
    assert command("profile", bank.with_name("absent.json")).refused("absent.json")
    assert command("check", bank).refused("no certificate")
    assert command("run", bank, "--call", "true", "--verify", "true").refused("holds a bank; give a saved plan")


@pytest.mark.posix
def test_an_input_is_never_overwritten(command, bank):
    (link := bank.with_name("link.json")).symlink_to(bank)
    assert command("plan", bank, "--out", link).refused("would replace")
    assert command("profile", bank, "--certificate", bank).refused("would replace")
    assert json.loads(bank.read_text()) == CLEAN


def test_exit_statuses(command, tmp_path):
    bank, proof = tmp_path / "bank.json", tmp_path / "proof.json"
    assert command("generate", "independent", "--nuisance", 12, "--sources", 64, "--out", bank).status == 0
    assert command("profile", bank, "--time-limit", 0).status == 3
    assert command("plan", bank, "--calls", 4, "--certificate", proof).status == 0
    assert command("check", proof, "--problem", bank).status == 0
    assert command("check", proof, "--time-limit", 0).status == 4
    proof.write_text(proof.read_text().replace('"calls": 4', '"calls": 9', 1))
    assert command("check", proof).status == 1


def probe(code, *arguments):
    script = f"import sys\nfrom callfront.cli.app import main\ntry: main()\nfinally: print({code}, file=sys.stderr)"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True).stderr.strip()


@pytest.mark.posix
def test_help_checking_and_running_load_no_numba(command, bank):
    plan, proof = bank.with_name("plan.json"), bank.with_name("proof.json")
    command("plan", bank, "--out", plan, "--certificate", proof)
    for arguments in (["--help"], ["check", proof], ["run", plan, "--call", "true", "--verify", "true"]):
        assert probe("'numba' in sys.modules", *arguments) == "False"


def test_generating_a_random_bank_loads_no_numba():
    assert probe("'numba' in sys.modules", "generate", "independent") == "False"


def test_a_second_run_compiles_nothing(command, bank):
    command("plan", bank)
    assert probe("sys.modules['callfront.core.clock'].compile_seconds()", "plan", bank) == "0.0"
