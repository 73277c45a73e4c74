"""Windows' own programs."""

import os
import shlex
import signal
import time

from . import Exit, run


def reg(machine, _image, arguments):
    match arguments:
        case ["load", key, file]:
            try:
                machine.load_hive(key, file)
            except OSError as error:
                raise Exit(1, str(error)) from None
        case ["unload", key]:
            machine.unload_hive(key)
        case ["stand-in-profile", account]:
            machine.create_profile(
                next(user for user, sid in machine.read()["accounts"].items() if sid == account)
            )
        case _:
            raise Exit(1, "FEHLER: Ungültige Syntax.")


def shutdown(machine, *_):
    machine.reboot()
    with machine.edit() as state:
        state["offline_until"] = time.time() + state["faults"].get("boot_seconds", 0)


def schtasks(machine, _image, arguments):
    match arguments:
        case ["/Run", "/TN", name] if tasks := [
            task for task in machine.read("tasks") if task["Name"] == name
        ]:
            for session in machine.read()["sessions"]:
                machine.run_task(tasks[0], session)
        case _:
            raise Exit(1, "FEHLER: Das System kann die angegebene Datei nicht finden.")


def taskkill(machine, _image, arguments):
    match arguments:
        case ["/F", "/T", "/PID", pid]:
            os.kill(int(pid), signal.SIGKILL)
        case ["/F", "/IM", name] if any(p["path"].endswith(name) for p in machine.read()["processes"]):
            machine.stop(name)
            machine.note(f"stop {name}")
        case ["/F", "/IM", _]:
            raise Exit(128, "FEHLER: Der Prozess wurde nicht gefunden.")
        case _:
            raise Exit(1, "FEHLER: Ungültige Syntax.")


def cmd(machine, *_):
    switches, __, line = os.environ["STANDIN_ARGUMENTS"].partition(' "')
    if switches != "/d /s /c" or not line.endswith('"'):
        raise Exit(1, "stand-in: cmd.exe takes /d /s /c and one quoted line")
    for command in line[:-1].split("&&"):
        program, *arguments = (word.strip('"') for word in shlex.split(command, posix=False))
        run(machine, program, arguments)
