"""Backends are found in real distributions, and a broken one harms nothing else."""

import sys

import pytest

import tfcore as tf
from programs import write
from tfcore.cli import main
from tfcore.plugin import BackendUnavailableError, DeviceOptions
from tfcore.runtime import backends

WORKING = """
    from tfcore.plugin import Backend, DeviceManager, HostDevice, hookimpl

    calls = []

    class Accelerator(HostDevice):
        type, description, memory_limit = "GPU", "a made-up card", 2**31

    class Manager(DeviceManager):
        def close(self):
            calls.append("close")

    def open_devices(options):
        calls.append(options)
        return Manager([HostDevice(), Accelerator()])

    @hookimpl
    def tfcore_backend():
        return Backend(interface_version=1, open=open_devices)
"""

BROKEN = {
    "import": ("import a_library_that_is_missing", "No module named 'a_library_that_is_missing'"),
    "syntax": ("def", "SyntaxError"),
    "stale": (WORKING.replace("version=1", "version=0"), "written for plugin interface 0"),
    "misspelt": (WORKING.replace("def tfcore_backend", "def tfcore_bakend"), "tfcore_bakend"),
    "unmarked": (WORKING.replace("@hookimpl", ""), "does not implement the hook tfcore_backend"),
    "no_cpu": (WORKING.replace("HostDevice(), ", ""), "no CPU device"),
    "crash": (WORKING.replace("calls.append(options)", "raise OSError('no driver')"), "no driver"),
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution with one backend, for the length of a test."""
    modules = []

    def install(name, source, rank=None, module=None):
        modules.append(module := module or f"plugin_{name}")
        entry_points = f"[tfcore.backends]\n{name} = {module}\n"
        if rank:
            entry_points += f"[tfcore.defaults]\ncpu.{rank} = {module}\n"
        site = tmp_path / module
        write(site / f"{module}.py", source)
        write(site / f"{module}-1.dist-info/METADATA", f"Name: {module}\nVersion: 1\n")
        write(site / f"{module}-1.dist-info/entry_points.txt", entry_points)
        monkeypatch.syspath_prepend(site)
        backends._installed.cache_clear()

    monkeypatch.delenv("TFCORE_BACKEND", raising=False)
    yield install
    tf.set_default_backend(None)
    backends._installed.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


def test_only_the_chosen_backend_is_imported(install):
    install("chosen", WORKING)
    install("other", WORKING, rank=99)
    x = tf.placeholder(tf.float32)
    with tf.device("/gpu:0"):
        y = x * 2
    assert tf.Session(backend="chosen").run(y, {x: 3}) == 6
    assert "plugin_chosen" in sys.modules
    assert "plugin_other" not in sys.modules


def test_the_order_of_choices(install, monkeypatch):
    for rank, name in enumerate(["argument", "function", "variable", "best"], 96):
        install(name, WORKING, rank)
    assert tf.Session().backend == "best"
    monkeypatch.setenv("TFCORE_BACKEND", "variable")
    assert tf.Session().backend == "variable"
    tf.set_default_backend("function")
    assert tf.Session().backend == "function"
    assert tf.Session(backend="argument").backend == "argument"


def test_config_reaches_the_device_manager(install):
    install("mine", WORKING)
    gpu = tf.GPUOptions(
        allow_growth=True, per_process_gpu_memory_fraction=0.4, visible_device_list="2, 0"
    )
    config = tf.ConfigProto(
        gpu_options=gpu, intra_op_parallelism_threads=3, device_count={"GPU": 2}
    )
    with tf.Session(config=config, backend="mine") as session:
        pass
    session.close()
    expected = DeviceOptions(
        threads=3,
        device_count={"GPU": 2},
        visible_devices=(2, 0),
        memory_fraction=0.4,
        allow_growth=True,
    )
    assert sys.modules["plugin_mine"].calls == [expected, "close"]


def test_a_bad_device_list_is_named():
    config = tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list="/gpu:0"))
    with pytest.raises(ValueError, match=r"visible_device_list takes GPU numbers.*'/gpu:0'"):
        tf.Session(config=config)


@pytest.mark.parametrize(("source", "reason"), BROKEN.values(), ids=BROKEN)
def test_a_broken_backend_says_why_and_is_passed_over(install, caplog, source, reason):
    install("broken", source, rank=99)
    install("sound", WORKING, rank=98)
    with pytest.raises(BackendUnavailableError, match=f"'broken' is unavailable: .*{reason}"):
        tf.Session(backend="broken")
    assert tf.Session().backend == "sound"
    assert reason in caplog.text


def test_two_distributions_claim_one_name(install):
    install("twin", WORKING, module="first_twin")
    install("twin", WORKING, module="second_twin")
    with pytest.raises(BackendUnavailableError, match="second_twin and first_twin both claim"):
        tf.Session(backend="twin")


@pytest.mark.parametrize("choose", [tf.set_default_backend, lambda name: tf.Session(backend=name)])
def test_an_unknown_name_gets_the_known_ones(install, choose):
    install("mine", WORKING)
    with pytest.raises(ValueError, match=r"named 'mien'. Known backends: .*mine, numpy"):
        choose("mien")


def test_the_backends_command(install, capsys):
    install("mine", WORKING, rank=99)
    install("old", BROKEN["stale"][0])
    assert main(["backends"]) == 0
    listing = capsys.readouterr().out
    assert "mine\n  /device:CPU:0\n  /device:GPU:0  a made-up card  2.0 GiB\n" in listing
    assert "old\n  Backend 'old' is unavailable: it was written for plugin interface 0" in listing
    assert listing.endswith("The default is mine.\n")
