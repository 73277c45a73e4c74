"""Run the breakpoint proof inside a container, with the image's own nvcc and cuda-gdb."""

from __future__ import annotations

import secrets
from collections.abc import Sequence

from .. import process
from ..cause import Cause
from ..containers.engines import DEBUG_FLAGS, IMAGE
from ..ownership import nobody
from . import debugger, program
from .bench import Bench, Failure, fresh_seed, set_up

# No host folder is mounted. The script's arguments are the source code, the seed, and nvcc's flags.
_SCRIPT = f"""set -e
export HOME="$(mktemp -d)" SHELL=/bin/sh
cd
for tool in nvcc cuda-gdb; do command -v $tool >/dev/null || {{ echo "The image has no $tool."; exit 1; }}; done
printf %s "$1" >{program.FILE_NAME}
seed=$2
shift 2
nvcc "$@" -o proof {program.FILE_NAME}
exec cuda-gdb -nx -q --interpreter=mi --args ./proof run "$seed"
"""


def command(engine: str, image: str, name: str, bench: Bench, arguments: Sequence[str]) -> list[str]:
    user = bench.user or nobody()
    return [
        *(engine, "run", "--rm", "--interactive", "--pull=never", "--network=none", f"--name={name}"),
        *DEBUG_FLAGS[engine],
        f"--user={user.pw_uid}:{user.pw_gid}",
        f"--env=CUDA_VISIBLE_DEVICES={bench.visible}",
        *("--entrypoint=/bin/sh", image, "-c", _SCRIPT, "sh", program.SOURCE, *arguments),
    ]


def breakpoint_in_kernel(bench: Bench, engine: str, image: str, flags: Sequence[str]) -> tuple[str, str]:
    seed, name = fresh_seed(), f"debuglab-proof-{secrets.token_hex(4)}"
    # The container engine runs as root and reads its settings from HOME, so HOME must not be the non-root user's
    # folder.
    with set_up({}, None, bench.seconds) as root_bench:
        if not IMAGE.fullmatch(image) or root_bench.run("image", engine, "image", "inspect", image).rc:
            meaning = f"{engine} has no image {image}, or does not answer."
            raise Failure("image", "", Cause("no_image", meaning, f"As root, run `{engine} pull {image}`."))
        try:
            with debugger.session(
                root_bench, command(engine, image, name, bench, [str(seed), *flags])
            ) as session:
                return debugger.run_to_kernel(session, seed)
        finally:
            # Killing the docker or podman command does not stop the container.
            process.run([engine, "rm", "--force", name], bench.seconds)
