"""Whether a container gets the GPUs, now and after the next boot."""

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
    left_to_a_person,
    leftovers,
    ok,
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Kind
from ...core.host import Host
from ...platform.activity import containers_in_the_way
from ...platform.linux import files, unit_order
from ...platform.linux.systems import find_platform, is_machine
from ...platform.linux.transaction import recorded_packages
from . import cdi, engines, plan, toolkit
from .engines import ENGINES, ROLE


def _has_toolkit(desired: Desired, host: Host) -> bool:
    return toolkit.applies(desired, host) and not toolkit.lacking_programs(desired, host)


@check(
    "containers.proof_image",
    kind=Kind.INVENTORY,
    needs=ROLE,
    systems=LINUX,
    stops=(EVERYTHING,),
    why="The proof starts this image with Docker or Podman.",
    remedy="Correct gpu_containers_proof_image, and name docker or podman in gpu_containers_runtimes.",
)
def proof_image(desired: Desired, host: Host) -> Findings:
    if image := desired["gpu_containers_proof_image"]:
        if not IMAGE.fullmatch(image):
            yield blocked("an image's name", repr(image))
        elif not engines.proof_container(desired):
            yield blocked("Docker or Podman", "neither is named")


@check(
    "containers.engines",
    kind=Kind.REFUSED,
    needs=ROLE,
    systems=LINUX,
    stops=(ROLE,),
    why="debuglab gives the GPUs to an engine that is there. It installs none, and guesses at no configuration.",
    remedy="Install or correct that engine, or take it off gpu_containers_runtimes.",
)
def usable_engines(desired: Desired, host: Host) -> Findings:
    if not is_machine(host):
        yield blocked("a machine", host.system.environment, "Set containers up on the machine underneath.")
    for name in engines.wanted_engines(desired) if is_machine(host) else ():
        reason = engines.objection(name, host)
        yield blocked(name, f"{name}: {reason}") if reason else ok(name, "installed")


@check(
    "containers.packages",
    role=ROLE,
    systems=LINUX,
    why="NVIDIA's container toolkit brings the GPUs and the driver's libraries into a container.",
)
def packages(desired: Desired, host: Host) -> Findings:
    if toolkit.applies(desired, host) and not is_reported(desired, host, "containers.version"):
        lacking = toolkit.lacking_programs(desired, host)
        yield drift_if([f"no {', '.join(lacking)}"] if lacking else [], "the container toolkit", "installed")


@check(
    "containers.version",
    effects=(Effect.DISTURBS_JOBS,),
    role=ROLE,
    systems=LINUX,
    why="The container toolkit's packages work only together, whole and at one version.",
)
def version(desired: Desired, host: Host) -> Findings:
    if toolkit.applies(desired, host) and (found := toolkit.installed_version(host)):
        expected, fault = (
            f"all of {desired['gpu_containers_version'] or 'one version'}",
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
    why="The toolkit's packages run `systemctl daemon-reload`, which can take the GPUs from running containers.",
    remedy="Stop the container, or set debuglab_interrupt_jobs: true.",
)
def unused(desired: Desired, host: Host) -> Findings:
    if containers := containers_in_the_way(desired, host):
        yield blocked("no container with a GPU", containers)


@check(
    "containers.hold",
    role=ROLE,
    systems=LINUX,
    why="An unattended upgrade of the container toolkit can take the GPUs from running containers.",
)
def hold(desired: Desired, host: Host) -> Findings:
    is_settled = not is_reported(desired, host, "containers.packages", "containers.version")
    if toolkit.applies(desired, host) and toolkit.installed(host) and is_settled:
        expected = f"the container toolkit held at {toolkit.installed_version(host)}"
        finding = toolkit.HOLD.finding(host, toolkit.to_hold(desired, host), expected, "gpu_containers_hold")
        yield left_to_a_person(finding, "containers.version") if toolkit.fault(desired, host) else finding


def _runtime_check(name: str) -> CheckFunction:
    def runtime(desired: Desired, host: Host) -> Findings:
        expected = f"the runtime nvidia in {name}"
        if name in engines.to_remove(desired, host):
            yield drift(f"{name} as it was found", "it has the runtime that debuglab added")
        if (
            name not in engines.wanted_engines(desired)
            or not is_machine(host)
            or engines.objection(name, host)
        ):
            return
        engine = host.read(ENGINES[name])
        if not engines.is_configured(name, host):
            yield drift(expected, "its configuration has none")
        elif engine.lacks_program and _has_toolkit(desired, host):
            yield blocked(expected, "it names a program that is not there", "Correct or delete that entry.")
        elif engine.loaded is False and not engine.may_restart:
            why = "Its unit lacks KillMode=process, so a restart would end its containers."
            yield blocked(
                expected, "it runs with its old configuration", f"Restart {name} when it suits.", why
            )
        else:
            yield drift_if(
                ["it runs with its old configuration"] * (engine.loaded is False), expected, "there"
            )

    return runtime


for _name in engines.WITH_RUNTIME:
    check(
        f"containers.{_name}",
        role=ROLE,
        systems=LINUX,
        why="Without NVIDIA's runtime, a container that asks for it by name does not start.",
    )(_runtime_check(_name))


@check(
    "containers.cdi",
    role=ROLE,
    systems=LINUX,
    why="The CDI spec names the driver's files and each GPU. With a stale one, a container gets no GPU.",
)
def spec(desired: Desired, host: Host) -> Findings:
    if not (toolkit.applies(desired, host) and cdi.can_be_judged(host)):
        return
    expected, rivals = "a CDI spec for this driver and these GPUs", cdi.rivals(host)
    fault = f"{' and '.join(rivals)} name the same devices" if rivals else cdi.fault(desired, host)
    if fault and not cdi.is_ours_to_renew(host):
        yield blocked(
            expected, fault, f"Delete every NVIDIA spec in /var/run/cdi but {cdi.SPEC}, and what writes it."
        )
    else:
        found = cdi.in_effect(host)
        yield drift_if([fault] if fault else [], expected, found.file if found else "")


@check(
    "containers.cdi_at_boot",
    kind=Kind.BOOT,
    role=ROLE,
    systems=LINUX,
    why="A boot empties /var/run/cdi and makes MIG instances anew, so a service has to write the spec again.",
)
def spec_at_boot(desired: Desired, host: Host) -> Findings:
    if not (_has_toolkit(desired, host) and cdi.is_ours_to_renew(host)):
        return
    if cdi.is_due(desired, host) and is_reported(desired, host, "containers.cdi"):
        return
    expected, wanted = "a right CDI spec after a boot", cdi.boot_files(desired, host)
    if not wanted:
        yield ok(expected, f"from {cdi.kept_by_others(desired, host)}")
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
    why="gpu_containers_state is absent, and something that the role added is still there.",
)
def removed(desired: Desired, host: Host) -> Findings:
    if find_platform(host) and is_machine(host):
        faults = files.faults(plan.wanted_files(desired, host), host)
        faults += [f"the runtime in {name}" for name in engines.configured_by_us(host)]
        yield leftovers(faults + ["its packages"] * (recorded_packages(host, ROLE) is not None))


unit_order.declare_check("containers.boot_order", cdi.SERVICE, cdi.boot_files)
