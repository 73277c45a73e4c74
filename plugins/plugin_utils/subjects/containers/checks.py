"""Check that containers can use the GPUs, now and after the next boot."""

from ....module_utils.containers.engines import IMAGE
from ...core.check import (
    ABSENT,
    EVERYTHING,
    LINUX,
    PRESENT,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    guard,
    is_reported,
    leftovers,
    needs_manual_fix,
    ok,
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Kind
from ...core.host import Host
from ...platform.activity import blocking_containers
from ...platform.linux import files, unit_order
from ...platform.linux.systems import find_platform, is_machine
from ...platform.linux.transaction import recorded_packages
from . import cdi, engines, plan, toolkit
from .engines import ENGINES, ROLE


def _has_toolkit(desired: Desired, host: Host) -> bool:
    return toolkit.applies(desired, host) and not toolkit.missing_programs(desired, host)


@check(
    "containers.proof_image",
    kind=Kind.INVENTORY,
    needs=ROLE,
    systems=LINUX,
    stops=(EVERYTHING,),
    why="The proof (a test with the real debugger) starts the image in gpu_containers_proof_image "
    "with Docker or Podman.",
    remedy="Correct gpu_containers_proof_image, and add docker or podman to gpu_containers_runtimes.",
)
def proof_image(desired: Desired, host: Host) -> Findings:
    if image := desired["gpu_containers_proof_image"]:
        if not IMAGE.fullmatch(image):
            yield blocked("a valid image name", repr(image))
        elif not engines.proof_container(desired):
            yield blocked(
                "Docker or Podman", "neither is named", found="gpu_containers_runtimes lists neither"
            )


@check(
    "containers.engines",
    kind=Kind.REFUSED,
    needs=ROLE,
    systems=LINUX,
    stops=(ROLE,),
    why="debuglab configures only a container engine that is already installed and whose configuration it "
    "can safely change. debuglab never installs a container engine.",
    remedy="Install the container engine or correct its configuration, or remove the engine from "
    "gpu_containers_runtimes.",
)
def usable_engines(desired: Desired, host: Host) -> Findings:
    if not is_machine(host):
        yield blocked(
            "a physical or virtual machine",
            host.system.environment,
            "Run the gpu_containers role on the physical or virtual machine, not inside a container or WSL.",
        )
    for name in engines.wanted_engines(desired) if is_machine(host) else ():
        reason = engines.unsupported_reason(name, host)
        yield blocked(name, f"{name}: {reason}") if reason else ok(name, "installed")


@check(
    "containers.packages",
    role=ROLE,
    systems=LINUX,
    why="NVIDIA's container toolkit makes the GPUs and the driver's libraries available inside a container.",
)
def packages(desired: Desired, host: Host) -> Findings:
    if toolkit.applies(desired, host) and not is_reported(desired, host, "containers.version"):
        missing = toolkit.missing_programs(desired, host)
        yield drift_if([f"no {', '.join(missing)}"] if missing else [], "the container toolkit", "installed")


@check(
    "containers.version",
    effects=(Effect.DISTURBS_JOBS,),
    role=ROLE,
    systems=LINUX,
    why="The packages of NVIDIA's container toolkit work only if all of them are completely installed "
    "and have the same version.",
)
def version(desired: Desired, host: Host) -> Findings:
    if toolkit.applies(desired, host) and (found := toolkit.installed_version(host)):
        expected, fault = (
            f"all packages at {desired['gpu_containers_version'] or 'one version'}",
            toolkit.fault(desired, host),
        )
        yield drift(expected, fault) if fault else ok(expected, str(found))


@guard(
    "containers.unused",
    kind=Kind.BUSY,
    needs=ROLE,
    systems=LINUX,
    states=PRESENT + ABSENT,
    stops=("containers.version", "containers.removed"),
    why="Installing or removing the container toolkit's packages runs `systemctl daemon-reload`. A systemd "
    "reload can make running containers lose access to their GPUs.",
    remedy="Stop the container, or set debuglab_interrupt_jobs: true.",
)
def unused(desired: Desired, host: Host) -> Findings:
    if containers := blocking_containers(desired, host):
        yield blocked("no container with a GPU", containers)


@check(
    "containers.hold",
    role=ROLE,
    systems=LINUX,
    why="After an unattended upgrade of NVIDIA's container toolkit, running containers can lose "
    "access to their GPUs.",
)
def hold(desired: Desired, host: Host) -> Findings:
    is_settled = not is_reported(desired, host, "containers.packages", "containers.version")
    if toolkit.applies(desired, host) and toolkit.installed(host) and is_settled:
        expected = f"the container toolkit held at {toolkit.installed_version(host)}"
        finding = toolkit.HOLD.finding(host, toolkit.to_hold(desired, host), expected, "gpu_containers_hold")
        yield needs_manual_fix(finding, "containers.version") if toolkit.fault(desired, host) else finding


def _runtime_check(name: str) -> CheckFunction:
    def runtime(desired: Desired, host: Host) -> Findings:
        expected = f"the runtime nvidia in {name}"
        if name in engines.to_remove(desired, host):
            yield drift(f"{name} as before debuglab changed it", "it has the runtime that debuglab added")
        if (
            name not in engines.wanted_engines(desired)
            or not is_machine(host)
            or engines.unsupported_reason(name, host)
        ):
            return
        engine = host.read(ENGINES[name])
        if not engines.is_configured(name, host):
            yield drift(expected, "its configuration has none")
        elif engine.lacks_program and _has_toolkit(desired, host):
            yield blocked(
                expected,
                "it names a program that is not there",
                "Correct or delete the nvidia runtime in the engine's configuration.",
            )
        elif engine.loaded is False and not engine.may_restart:
            why = "The engine's systemd unit lacks KillMode=process, so a restart would stop its containers."
            yield blocked(
                expected, "it runs with its old configuration", f"Restart {name} at a convenient time.", why
            )
        else:
            yield drift_if(
                ["it runs with its old configuration"] * (engine.loaded is False), expected, "configured"
            )

    return runtime


for _name in engines.WITH_RUNTIME:
    check(
        f"containers.{_name}",
        role=ROLE,
        systems=LINUX,
        why="If the container engine has no runtime named nvidia, a container that requests this "
        "runtime does not start.",
    )(_runtime_check(_name))


@check(
    "containers.cdi",
    role=ROLE,
    systems=LINUX,
    why="The Container Device Interface (CDI) spec lists the driver's files and each GPU. If the CDI spec "
    "is out of date, a container gets no GPU.",
)
def spec(desired: Desired, host: Host) -> Findings:
    if not (toolkit.applies(desired, host) and cdi.can_be_checked(host)):
        return
    expected, conflicting_specs = "a CDI spec for this driver and these GPUs", cdi.conflicting_specs(host)
    fault = (
        f"{' and '.join(conflicting_specs)} name the same devices"
        if conflicting_specs
        else cdi.fault(desired, host)
    )
    if fault and not cdi.may_write_spec(host):
        yield blocked(
            expected,
            fault,
            f"Delete every NVIDIA spec in /var/run/cdi except {cdi.SPEC}, and disable what writes them.",
        )
    else:
        found = cdi.in_effect(host)
        yield drift_if([fault] if fault else [], expected, found.file if found else "")


@check(
    "containers.cdi_at_boot",
    kind=Kind.BOOT,
    role=ROLE,
    systems=LINUX,
    why="A reboot empties /var/run/cdi and creates new MIG instances. So a service must write the "
    "Container Device Interface (CDI) spec again at every boot.",
)
def spec_at_boot(desired: Desired, host: Host) -> Findings:
    if not (_has_toolkit(desired, host) and cdi.may_write_spec(host)):
        return
    if cdi.needs_new_spec(desired, host) and is_reported(desired, host, "containers.cdi"):
        return
    expected, wanted = "a correct CDI spec after a boot", cdi.boot_files(desired, host)
    if not wanted:
        yield ok(expected, f"from {cdi.other_spec_source(desired, host)}")
    elif file := cdi.SERVICE.overruled_by(True, host):
        yield blocked(expected, f"{file} overrides {cdi.SERVICE.name}", f"Remove {file}.")
    else:
        yield drift_if(files.faults(wanted, host), expected, f"from {cdi.SERVICE.name}")


@check(
    "containers.removed",
    effects=(Effect.DISTURBS_JOBS,),
    role=ROLE,
    systems=LINUX,
    states=ABSENT,
    why="gpu_containers_state is absent, but something that the gpu_containers role added is still on the host.",
)
def removed(desired: Desired, host: Host) -> Findings:
    if find_platform(host) and is_machine(host):
        faults = files.faults(plan.wanted_files(desired, host), host)
        faults += [f"the runtime in {name}" for name in engines.configured_by_debuglab(host)]
        yield leftovers(faults + ["its packages"] * (recorded_packages(host, ROLE) is not None))


unit_order.declare_check("containers.boot_order", cdi.SERVICE, cdi.boot_files)
