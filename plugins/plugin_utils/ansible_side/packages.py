"""What the actions that install and lock Linux packages share."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.packages.ledger import KEYRING
from ..linux.repositories import AUTHORITIES_FILE, Sources
from ..linux.systems import platform_of
from ..linux.transaction import Request, Transaction
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_packages import Offer, Packages
from ..rebuild.shelf import locked_offers, with_key
from .transfer import TransferringAction


def manager_options(desired: Desired, host: Host, sources: Sources) -> dict[str, Any]:
    signing = with_key(sources.signing, dict(desired.build)) if desired.build else sources.signing
    options = {"manager": platform_of(host).manager, "proxy": desired["debuglab_proxy"]}
    if ca_file := desired["debuglab_ca_file"]:
        text = Path(ca_file).expanduser().read_text(encoding="utf-8-sig")
        options["authorities"] = {"certificates": text, "path": AUTHORITIES_FILE}
    return options | {"files": sources.files, "signing": signing}


class PackageAction(TransferringAction):
    def choose(
        self, desired: Desired, host: Host, role: str, request: Request, sources: Sources
    ) -> Transaction:
        if desired.build:
            offers = locked_offers(dict(desired.build), role)
        else:
            asked = {"names": [*request.names, KEYRING], "url": sources.url}
            rows = self.call("package_offers", manager_options(desired, host, sources) | asked)["offers"]
            offers = [Offer(**row) for row in rows]
        transaction = request.choose(offers)
        # It brings NVIDIA's next key, signed by the present one.
        lacks_keyring = sources.signing and KEYRING not in host.read(Packages).names
        if lacks_keyring and any(offer.name == KEYRING for offer in offers):
            return replace(transaction, install=transaction.install | {KEYRING: ""})
        return transaction
