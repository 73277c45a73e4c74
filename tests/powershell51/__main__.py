"""python -m tests.powershell51 PATH

Writes confirmed.toml again. PATH is PSScriptAnalyzer's list of the commands of Windows PowerShell 5.1;
confirmed.toml says where to get it. Nothing is written if a script uses anything that this list lacks.
"""

import sys
from pathlib import Path

from . import confirmed
from .calls import SCRIPTS, cmdlet_calls

if len(sys.argv) != 2:
    sys.exit(__doc__)
try:
    reference = confirmed.read_reference(Path(sys.argv[1]))
    calls = cmdlet_calls(SCRIPTS)
    confirmed.LIST.write_text(confirmed.text_for(calls, reference))
except (confirmed.Refused, OSError) as error:
    sys.exit(str(error))
commands = confirmed.read()
parameters = sum(map(len, commands.values()))
print(
    f"{len(SCRIPTS)} scripts make {len(calls)} calls of {len(commands)} commands with {parameters} parameters."
)
