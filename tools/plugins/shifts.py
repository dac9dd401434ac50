"""A pass in Python: multiplies by a power of two with a shift.

irtool '-passes=exec-json<python3 tools/plugins/shifts.py>' file.ir
"""

import json
import sys
from typing import Any


def rewrite(inst: dict[str, Any]) -> None:
    """Turns `mul x, 8` into `shl x, 3`."""
    if inst["op"] != "mul" or "const" not in inst["args"][1]:
        return
    operand = inst["args"][1]
    factor = int(operand["const"])
    if factor > 0 and factor & (factor - 1) == 0:
        inst["op"] = "shl"
        operand["const"] = factor.bit_length() - 1


def main() -> None:
    """Reads a module, and prints the whole of it again."""
    module = json.load(sys.stdin.buffer)
    for symbol in module["symbols"]:
        for block in symbol.get("blocks", []):
            for inst in block["insts"]:
                rewrite(inst)
    json.dump(module, sys.stdout)


if __name__ == "__main__":
    main()
