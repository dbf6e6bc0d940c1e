"""`python worker.py READER MEMORY_BYTES OUTPUT_BYTES CPU_SECONDS` converts the file on its standard input.

READER is a script whose `parts(file)` yields lists, or calls `sys.exit` with its reason for refusing the file. On a
failure, the last line of standard error is that reason, or the name of the cap that was met. Neither this script nor
a reader imports mnemule, which would take a second and most of the memory for every file.
"""

import json
import runpy
import sys
import warnings


def cap(memory_bytes: int, cpu_s: int) -> None:
    if sys.platform != "linux":
        return  # Other systems lack these caps, or don't keep to them.
    import resource

    for kind, wanted in ((resource.RLIMIT_DATA, memory_bytes), (resource.RLIMIT_CPU, cpu_s), (resource.RLIMIT_CORE, 0)):
        _, hard = resource.getrlimit(kind)
        resource.setrlimit(kind, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard))


def convert(reader: str, output_bytes: int) -> None:
    parts = runpy.run_path(reader)["parts"]
    sys.stdin.buffer.seek(0)
    for part in parts(sys.stdin.buffer):
        line = json.dumps(part, ensure_ascii=False).encode(errors="replace") + b"\n"
        output_bytes -= len(line)
        if output_bytes < 0:
            sys.exit("text")
        sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def main(reader: str, memory_bytes: int, output_bytes: int, cpu_s: int) -> None:
    cap(memory_bytes, cpu_s)
    warnings.simplefilter("ignore")
    # openpyxl loads these if it can. Reading needs neither, and NumPy's buffers would count against the cap.
    sys.modules.update(dict.fromkeys(("numpy", "PIL")))  # type: ignore[arg-type]
    try:
        convert(reader, output_bytes)
    except MemoryError:
        sys.exit("memory")
    except (ImportError, OSError) as error:
        sys.exit(f"can't read it: {error}")
    except Exception as error:  # noqa: BLE001 - a library may raise anything at a damaged file
        cause = " ".join(str(error).split())
        sys.exit("memory" if "memory" in cause.lower() else f"it is damaged ({type(error).__name__}: {cause:.100})")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
