"""The `credal` command and its subcommands."""

import click

from credal.cli.bounds import bounds
from credal.cli.check import check
from credal.cli.exits import Guarded
from credal.cli.repair import repair
from credal.cli.summary import summary
from credal.cli.template import template


@click.group(
    cls=Guarded,
    commands=[check, summary, bounds, repair, template],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="credal-sets", prog_name="credal")
def main() -> None:
    """Check, query and repair a sheet of experts' probability bounds, in CSV or xlsx.

    \b
    A sheet declares its variables, then has one statement a row:
      expert,event,given,lower,upper
      ,result: win | draw | loss,,,
      ,rain: yes | no,,,
      A,win or draw,,60%,
      B,win,rain,,1/4

    A sheet may also be a table of quantiles, headed such as expert,question,5%,50%,95%, or an
    Excalibur .dtt file. A file that ends in .xml is read as an Open-PSA fault tree.

    The exit status is 0 if the statements are consistent, 1 on a sure or partial loss, and 2 on
    bad input or if the output cannot be written. No other failure gives 0 or 1.
    """
