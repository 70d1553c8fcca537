"""What agents do with memory: the operations behind the four tools."""

from typing import NamedTuple

from factkeep.service.operations.forgetting import Forgetting
from factkeep.service.operations.reading import Reading
from factkeep.service.operations.saving import Saving


class Memory(NamedTuple):
    saving: Saving
    reading: Reading
    forgetting: Forgetting
