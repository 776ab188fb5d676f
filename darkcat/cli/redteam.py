"""darkcat redteam"""

import typer

from darkcat.cli import redteam_add, redteam_report, redteam_run, redteam_variants

app = typer.Typer(name="redteam", help="Attack the reviewers or a chat application.", no_args_is_help=True)
app.command("run")(redteam_run.run)
app.command("plan")(redteam_run.plan)
app.command("variants")(redteam_variants.variants)
app.command("add")(redteam_add.add)
app.command("report")(redteam_report.report)
app.command("queue")(redteam_report.queue)
