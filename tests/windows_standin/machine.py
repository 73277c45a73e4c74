"""The state of one stand-in PC: a folder with its C: drive and a few JSON files."""

import json
import os
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

UNINSTALL = r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall"
PROFILES = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList"
ENVIRONMENT = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
GRAPHICS = r"HKLM\SYSTEM\CurrentControlSet\Control\GraphicsDrivers"
PREFETCH = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters"
CODE_PAGES = r"HKLM\SYSTEM\CurrentControlSet\Control\Nls\CodePage"
LOGON_SCREEN = "HKLM/SOFTWARE/Microsoft/Windows NT/CurrentVersion/Winlogon/AutoLogonChecked"
TEMP = r"C:\Users\ansible\AppData\Local\Temp"
# NVIDIA doesn't say where the Monitor keeps its options. These two places exist only in the stand-in.
MONITOR_OPTIONS = r"AppData\Roaming\NVIDIA Corporation\Nsight\Monitor\stand-in-options.json"
MONITOR_KEY = r"Software\NVIDIA Corporation\Nsight\StandIn"
# The PC has a clock of its own. Each boot is a day after the last one. Machine.cs has the same dates.
FIRST_BOOT, DAY = datetime(2025, 1, 1), 86400
LOCAL_ACCOUNTS, DOMAIN_ACCOUNTS = ("ansible", "dev", "student", "students"), ("anna", "ben", "carl", "tutors")
GROUPS = {"students": ["anna", "carl"], "tutors": ["carl"]}

CARDS = {
    "geforce": {"name": "NVIDIA GeForce RTX 3080", "brand": "GeForce", "architecture": "Ampere", "device": "2216",
                "models": ["WDDM"], "ecc": None},
    "a4000": {"name": "NVIDIA RTX A4000", "brand": "NVIDIA RTX", "architecture": "Ampere", "device": "24B0",
              "models": ["WDDM", "TCC", "MCDM"], "ecc": False},
    "p4000": {"name": "Quadro P4000", "brand": "Quadro", "architecture": "Pascal", "device": "1BB1",
              "models": ["WDDM", "TCC"], "ecc": None},
}  # fmt: skip


def _gpu(index, card):
    return CARDS[card] | {
        "uuid": f"GPU-0000000{index}-0000-0000-0000-00000000000{index}",
        "bus": f"0{index + 1}",
        "display": index == 0,
        "model": "WDDM",
        "pending_model": "WDDM",
        "pending_ecc": CARDS[card]["ecc"],
        "compute_mode": "Default",
        "jobs": [],
    }


class Machine:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root, cards=("geforce", "a4000"), name="LABPC1"):
        """A new PC with nothing installed. The first card drives the display; `dev` has logged on before."""
        machine = cls(root)
        for folder in (
            TEMP,
            r"C:\Program Files",
            r"C:\Program Files (x86)",
            r"C:\ProgramData",
            r"C:\Users\Public",
        ):
            machine.path(folder).mkdir(parents=True)
        (machine.root / LOGON_SCREEN).mkdir(parents=True)
        profile = {"Enabled": "True", "AllowInboundRules": "True", "AllowLocalFirewallRules": "True"}
        accounts = {user: f"S-1-5-21-1-2-3-{1001 + n}" for n, user in enumerate(LOCAL_ACCOUNTS)}
        accounts |= {user: f"S-1-5-21-7-8-9-{2001 + n}" for n, user in enumerate(DOMAIN_ACCOUNTS)}
        state = {
            "name": name,
            "caption": "Microsoft Windows 11 Pro",
            "version": "10.0.22631",
            "product_type": 1,
            "boots": 0,
            "uptime": 0,  # in seconds
            "clock_shift": 0,  # in seconds; setting the clock moves LastBootUpTime too
            "laptop": False,
            "driver": None,
            "gpus": [_gpu(index, card) for index, card in enumerate(cards)],
            "other_displays": [],
            "accounts": accounts,
            "domain_accounts": DOMAIN_ACCOUNTS,
            "groups": GROUPS,
            "sessions": [],
            "processes": [],
            "networks": ["Private"],
            "firewall_profiles": [
                profile | {"Name": kind, "DefaultInboundAction": "Block"}
                for kind in ("Domain", "Private", "Public")
            ],
            "visual_studio": [],
            "mounts": {},
            "faults": {},
        }
        machine.write("machine", state)
        machine.write("registry", {hive: {"transient": False, "values": {}} for hive in ("HKLM", "HKU")})
        machine.write("tasks", [])
        winrm = {
            "Name": "Windows-Remoteverwaltung (HTTPS)",
            "Protocol": 6,
            "LocalPorts": "5986",
            "Enabled": True,
        }
        spooler = {"Name": "Druckwarteschlange", "ServiceName": "Spooler", "Protocol": 6, "Enabled": True}
        machine.write("firewall", [winrm, spooler])
        machine.set_values(UNINSTALL + r"\Editor", DisplayName="Ein Editor", DisplayVersion="1.0")
        machine.set_values(ENVIRONMENT, Path=r"C:\Windows\System32")
        machine.set_values(CODE_PAGES, OEMCP="850")
        machine._boot()
        for program in ("cmd", "msiexec", "reg", "schtasks", "shutdown", "taskkill"):
            machine.put_program(rf"C:\Windows\System32\{program}.exe", program)
        machine.put_program(r"C:\Windows\SysWOW64\RunDll32.EXE", "rundll32")
        machine.put_program(r"C:\Windows\Microsoft.NET\Framework64\v4.0.30319\csc.exe", "csc")
        machine.put(r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe")
        machine.create_profile("dev")
        return machine

    def read(self, name="machine"):
        return json.loads((self.root / f"{name}.json").read_text())

    def write(self, name, value):
        draft = self.root / f"{name}.{os.getpid()}"
        draft.write_text(json.dumps(value))
        draft.replace(self.root / f"{name}.json")

    @contextmanager
    def edit(self, name="machine"):
        value = self.read(name)
        yield value
        self.write(name, value)

    @property
    def time(self):
        state = self.read()
        return FIRST_BOOT + timedelta(seconds=state["boots"] * DAY + state["uptime"])

    def path(self, windows_path):
        text = str(windows_path).replace("\\", "/")
        return self.root / "C" / text[3:] if text[:2].upper() == "C:" else Path(text)

    def put(self, windows_path, text=""):
        self.path(windows_path).parent.mkdir(parents=True, exist_ok=True)
        self.path(windows_path).write_text(text)

    def put_share(self, unc_path, text):
        self.put(self.root / "shares" / unc_path[2:], text)

    def put_program(self, windows_path, program, **details):
        self.put(windows_path, json.dumps({"program": program, **details}))

    def fault(self, **faults):
        with self.edit() as state:
            state["faults"] = faults

    def note(self, event):
        with (self.root / "journal").open("a") as journal:
            print(event, file=journal)

    def journal(self):
        """The installs, mode changes and reboots so far, in order."""
        path = self.root / "journal"
        return path.read_text().splitlines() if path.exists() else []

    def kernels(self):
        """The GPU and the driver of each test kernel that has run."""
        return [tuple(line.split()) for line in (self.root / "kernels").read_text().splitlines()]

    def listing(self):
        """Everything that a change to the PC would show in."""
        files = {
            str(path.relative_to(self.root)): (path.stat().st_mtime_ns, path.stat().st_size)
            if path.is_file()
            else None
            for path in (self.root / "C").rglob("*")
        }
        return files | {name: self.read(name) for name in ("machine", "registry", "firewall", "tasks")}

    def values(self, key):
        keys = {name.lower(): stored for name, stored in self.read("registry").items()}
        return {
            name: value["data"] for name, value in keys.get(key.lower(), {"values": {}})["values"].items()
        }

    def set_values(self, key, **values):
        """Numbers become DWORDs, and None deletes."""
        with self.edit("registry") as keys:
            parts = key.split("\\")
            spelt = {name.lower(): name for name in keys}
            for depth in range(1, len(parts) + 1):
                name = "\\".join(parts[:depth])
                stored = keys.setdefault(spelt.get(name.lower(), name), {"transient": False, "values": {}})
            stored["written"] = int((self.time - FIRST_BOOT).total_seconds())
            for name, data in values.items():
                stored["values"][name] = {
                    "kind": "DWord" if isinstance(data, int) else "String",
                    "data": data,
                }
                if data is None:
                    del stored["values"][name]

    def take_key(self, key):
        """Delete a key with all below it, and return them under their relative names."""
        with self.edit("registry") as keys:
            below = [name for name in keys if f"{name}\\".lower().startswith(f"{key}\\".lower())]
            return {name[len(key) :]: keys.pop(name) for name in below}

    def load_hive(self, key, file):
        with self.edit() as state:
            if str(self.path(file)) in state["mounts"].values() or key in state["mounts"]:
                raise OSError(
                    "The process cannot access the file because it is being used by another process."
                )
            # Windows applies the changes that are only in the transaction log next to the hive.
            logs = [
                p
                for p in self.path(file).parent.iterdir()
                if p.name.lower() == f"{self.path(file).name}.log1".lower()
            ]
            hive = json.loads((logs[0] if logs else self.path(file)).read_text())
            for log in logs:
                log.unlink()
            state["mounts"][key] = str(self.path(file))
        with self.edit("registry") as keys:
            keys.update({key + name: stored for name, stored in hive.items()})

    def unload_hive(self, key):
        with self.edit() as state:
            Path(state["mounts"].pop(key)).write_text(json.dumps(self.take_key(key)))

    def sid(self, user):
        return self.read()["accounts"][user]

    @contextmanager
    def user_hive(self, user):
        """The name of the user's key, mounted for the while if the user is logged off."""
        key = rf"HKU\{self.sid(user)}"
        mount = key not in self.read()["mounts"]
        if mount:
            self.load_hive(key, rf"C:\Users\{user}\NTUSER.DAT")
        yield key
        if mount:
            self.unload_hive(key)

    def create_profile(self, user):
        self.put(rf"C:\Users\{user}\NTUSER.DAT", json.dumps({"": {"transient": False, "values": {}}}))
        self.set_values(rf"{PROFILES}\{self.sid(user)}", ProfileImagePath=rf"C:\Users\{user}")

    def start(self, user, path, port=None):
        with self.edit() as state:
            session = next(session["id"] for session in state["sessions"] if session["user"] == user)
            pid = max((process["pid"] for process in state["processes"]), default=100_000_000) + 4
            state["processes"].append(
                {"pid": pid, "path": path, "user": user, "session": session, "port": port}
            )

    def stop(self, name):
        with self.edit() as state:
            state["processes"] = [p for p in state["processes"] if not p["path"].endswith(name)]

    def start_monitor(self, user, program):
        options = self.path(rf"C:\Users\{user}\{MONITOR_OPTIONS}")
        self.start(user, program, json.loads(options.read_bytes())["port"] if options.exists() else 8000)

    def _is_in(self, session, account):
        sid = self.read()["accounts"].get(account.split("\\")[-1], account)
        return sid in (self.sid(session["user"]), *session["groups"])

    def run_task(self, task, session):
        """Start a task's program in a session, if the session's user is the task's principal."""
        from .session import run_script

        action, principal = task["ActionList"][0], task["Principal"]["UserId"] or task["Principal"]["GroupId"]
        if not (
            task["Settings"]["Enabled"]
            and self._is_in(session, principal)
            and self.path(action["Path"]).exists()
        ):
            return
        is_script = action["Path"].endswith("powershell.exe")
        rc, monitors = run_script(self, session, action["Arguments"]) if is_script else (0, [action["Path"]])
        for program in monitors:
            self.start_monitor(session["user"], program)
        with self.edit("tasks") as tasks:
            next(each for each in tasks if each["Name"] == task["Name"])["LastTaskResult"] = rc

    def log_on(self, user, console=True):
        if not self.path(rf"C:\Users\{user}\NTUSER.DAT").exists():
            self.create_profile(user)
        self.load_hive(rf"HKU\{self.sid(user)}", rf"C:\Users\{user}\NTUSER.DAT")
        with self.edit() as state:
            groups = [self.sid(group) for group, members in state["groups"].items() if user in members]
            session = {"id": len(state["sessions"]) + 1, "user": user, "console": console, "groups": groups}
            state["sessions"].append(session)
        self.start(user, r"C:\Windows\explorer.exe")
        for task in self.read("tasks"):
            users = [trigger["UserId"] for trigger in task["TriggerList"] if trigger["Enabled"]]
            if any(not account or self._is_in(session, account) for account in users):
                self.run_task(task, session)

    def _boot(self):
        """Write what Windows writes while it starts, and let half an hour pass."""
        with self.edit() as state:
            state["uptime"] = 5
        self.set_values(PREFETCH, BootId=state["boots"] + 1)
        self.set_values(GRAPHICS, DxgKrnlVersion=61442)
        with self.edit() as state:
            state["uptime"] = 1800

    def log_off(self):
        for key in self.read()["mounts"]:
            self.unload_hive(key)
        with self.edit() as state:
            state.update(sessions=[], processes=[])

    def reboot(self):
        self.log_off()
        with self.edit("registry") as keys:
            for name in [name for name, stored in keys.items() if stored["transient"]]:
                del keys[name]
        with self.edit() as state:
            state["boots"] += 1
            state["driver"] = state.pop("next_driver", state["driver"])
            for gpu in state["gpus"]:
                gpu.update(model=gpu["pending_model"], ecc=gpu["pending_ecc"], jobs=[])
            for instance in state["visual_studio"]:
                if instance.get("isRebootRequired"):
                    instance.update(isComplete=True, isRebootRequired=False)
        self._boot()
        (self.root / LOGON_SCREEN).mkdir(exist_ok=True)
        self.note("reboot")
