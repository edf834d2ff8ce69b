"""Threads, forks, signals and the interpreter's exit."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wgk


def run_script(script):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)


def test_threads_share_a_device():
    def position_of_one(index):
        return wgk.arg_max(np.eye(32, dtype=np.float32)[index]).numpy().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(position_of_one, range(32))) == list(range(32))


@pytest.mark.parametrize("finish", [lambda held: held[0].device.wait(), list.clear])
def test_waiting_and_closing_release_the_gil(finish):
    held = [wgk.Device().upload(np.ones((1024, 4096), np.float32))]
    wgk.softmax(held[0])
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    other.start()
    interval = sys.getswitchinterval()
    # Now the other thread runs only when this one lets go of the GIL by itself.
    sys.setswitchinterval(1000)
    try:
        go.set()
        finish(held)
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        go.set()
        other.join()


def test_a_daemon_thread_may_be_at_work_at_the_exit():
    script = """
import itertools, threading, wgk
started = threading.Event()
def work():
    for length in itertools.count(1):
        wgk.softmax([1.0] * length).numpy()
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
"""
    assert "leak" not in run_script(script).stderr


HAS_ONLY_MESA = all("Mesa" in adapter.driver for adapter in wgk.adapters())


@pytest.mark.skipif(not HAS_ONLY_MESA, reason="other drivers do not survive a fork")
def test_a_forked_worker_gets_a_device_of_its_own():
    script = """
import multiprocessing, wgk
inherited = wgk.softmax([0.0, 0.0])
def work():
    print(wgk.softmax([0.0]).numpy())
    try:
        inherited.numpy()
    except wgk.Error as error:
        print(error.code.name, "fork" in str(error))
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
print(worker.exitcode, inherited.numpy())
"""
    assert run_script(script).stdout.splitlines() == ["[1.]", "DEVICE_LOST True", "0 [0.5 0.5]"]


def test_a_forked_child_exits_without_closing_the_parent_s_device():
    script = """
import os, sys, wgk
pending = wgk.softmax([0.0, 0.0])
if os.fork() == 0:
    sys.exit(0)
print(os.wait()[1], pending.numpy())
"""
    assert run_script(script).stdout == "0 [0.5 0.5]\n"


@pytest.mark.parametrize("start", ["wgk.adapters()", "wgk.Device()", "wgk.softmax([0.0]).numpy()"])
def test_a_forked_child_works_or_is_refused_and_leaves_the_parent_unharmed(start):
    script = f"""
import os, sys, wgk
{start}
if os.fork() == 0:
    try:
        print(wgk.softmax([0.0]).numpy())
    except wgk.Error as error:
        print(error.code.name, "spawn" in str(error))
    sys.exit(3)
print(os.waitstatus_to_exitcode(os.wait()[1]), wgk.softmax([0.0, 0.0]).numpy())
"""
    child = "[1.]" if HAS_ONLY_MESA else "NO_ADAPTER True"
    assert run_script(script).stdout.splitlines() == [child, "3 [0.5 0.5]"]


# The signal comes only once the main thread has let go of the GIL, and so is inside the wait.
CTRL_C_DURING_A_WAIT = """
import os, signal, sys, threading, numpy as np, wgk
x = wgk.upload(np.zeros((1024, 4096), np.float32))
wgk.softmax(x).numpy()
for _ in range(100):
    x = wgk.softmax(x)
out = np.zeros(x.shape, x.dtype)
go = threading.Event()
threading.Thread(target=lambda: go.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
sys.setswitchinterval(1000)
def read():
    view = out.reshape(-1).view(np.uint8)
    go.set()
    x._native.read(view)
"""


@pytest.mark.skipif(not wgk.adapters()[0].is_software, reason="a GPU would finish too soon")
def test_ctrl_c_ends_a_wait_and_leaves_the_device_usable():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    read()
except KeyboardInterrupt:
    print(out.any(), (x.numpy() == 1 / 4096).all())
"""
    assert run_script(CTRL_C_DURING_A_WAIT + script).stdout == "False True\n"


def test_a_program_s_own_signal_handler_may_use_the_device():
    script = """
signal.signal(signal.SIGINT, lambda *_: print(wgk.softmax([0.0]).numpy()))
read()
"""
    assert run_script(CTRL_C_DURING_A_WAIT + script).stdout == "[1.]\n"


def processor_time_of_children():
    times = os.times()
    return times.children_user + times.children_system


def test_an_uncaught_ctrl_c_ends_the_process_without_waiting_for_the_gpu():
    script = """
import numpy as np, time, wgk
x = wgk.upload(np.zeros((2048, 4096), np.float32))
out = x.device.zeros(x.shape)
call = lambda: wgk.load("Softmax").run({"x": x}, outputs={"y": out})
call()["y"].numpy()
for _ in range(100):
    call()
print(time.process_time(), flush=True)
raise %s
"""

    def time_to_exit(exception, status):
        """Processor time, which other programs on the machine do not add to."""
        command = [sys.executable, "-c", script % exception]
        before = processor_time_of_children()
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert result.returncode == status
        return processor_time_of_children() - before - float(result.stdout)

    hasty = time_to_exit("KeyboardInterrupt", -signal.SIGINT)
    if wgk.adapters()[0].is_software:
        assert hasty < time_to_exit("ValueError", 1) / 2
