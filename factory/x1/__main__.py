"""`python -m factory.x1 SEED SCRATCH`, which `gate.prove` starts with scratch folders for all settings."""

import asyncio
import json
import logging
import shutil
import sys
from pathlib import Path

from factory import paths
from factory.errors import FactoryError
from factory.scripted.model import Reply, ScriptedModel
from factory.x1.planting import Planting
from factory.x1.points import judge
from factory.x1.trial import Trial


async def find_faults(seed: int, scratch: Path) -> list[str]:
    with ScriptedModel(lambda request: Reply()) as model:
        trial = Trial(Planting(seed), scratch, model, lambda text: print(text, flush=True))
        try:
            await trial.run()
            print("searching every request and exit", flush=True)
            return await judge(trial)
        except FactoryError as error:
            return [f"It could not run: {error}"]
        finally:
            shutil.rmtree(trial.project.runtime, ignore_errors=True)


def main() -> None:
    seed, scratch = int(sys.argv[1]), Path(sys.argv[2])
    if not paths.config_dir().is_relative_to(scratch):
        sys.exit("This would write to your own config. `factory doctor` runs X1.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    paths.write_atomically(scratch / "faults.json", json.dumps(asyncio.run(find_faults(seed, scratch))))


if __name__ == "__main__":
    main()
