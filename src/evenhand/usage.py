"""Where the shipped configs are, and the help text that lists them."""

from pathlib import Path

_PACKAGED = Path(__file__).with_name("conf")
CONF = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "conf"

HELP = """\
Remove bias from word and sentence vectors, link predictors and fact verifiers,
and measure the cost.

  evenhand [OVERRIDE...]                  run one job
  evenhand -m OVERRIDE...                 run a sweep, and end with its table
  evenhand compare DIR...                 tables and a report for any runs and sweeps
  evenhand evaluate RUN [-m] OVERRIDE...  score a finished run again, with no training
  evenhand repeat RUN [-m] [OVERRIDE...]  train again with a run's settings
  evenhand predict RUN FILE               apply a finished run to a file
  evenhand recommend RUN [--k 10]         list each node's best new links
  evenhand fetch OVERRIDE...              download what a run or a sweep needs

Groups (GROUP=OPTION):
{groups}

Examples:
  evenhand model=hard_debias data=glove
  evenhand model=gfame_pp data=cora model.num_experts=5 regularizer.layer.weight=0.5
  evenhand -m model=verifier,poe,cffv data=fever fusion=sum,harmonic seed=0,1,2
  evenhand -m model=gcn,gfame_pp hydra.sweep.dir=multirun/mine   # repeat it to resume
  evenhand -m hydra/sweeper=search data=cora 'model.delta=interval(0.1,0.45)'
  evenhand evaluate outputs/RUN -m postprocess=thresholds postprocess.max_eo=0.02,0.05
  evenhand model=cffv --cfg job           # print every key that you can override

Hydra's flags work as usual (--config-dir, --info); --hydra-help lists them."""


def groups() -> dict[str, list[str]]:
    folders = (folder for folder in sorted(CONF.iterdir()) if folder.is_dir())
    return {
        folder.name: sorted(file.stem for file in folder.glob("*.yaml"))
        for folder in folders
        if folder.name not in ("hydra", "task")
    }


def usage() -> str:
    lines = (f"  {group:<12} {', '.join(options)}" for group, options in groups().items())
    return HELP.format(groups="\n".join(lines))
