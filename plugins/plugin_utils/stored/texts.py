"""The forms of text that several stored files have."""

from datetime import datetime
from typing import Annotated

from ...module_utils.shapes import Text
from ..core.version import Version

TIME = Text("a time with its zone", lambda text: datetime.fromisoformat(text).tzinfo)

Time = Annotated[str, TIME]
VersionText = Annotated[str, Text("a version", Version.parse)]
