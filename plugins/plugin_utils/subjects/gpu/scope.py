from ..scope import for_host as for_host


def is_left_alone(desired):  # type: ignore[no-untyped-def]
    return "debuglab_profile" not in desired.given and not any(
        map(desired.manages, ("cuda_toolkit", "nsight"))
    )
