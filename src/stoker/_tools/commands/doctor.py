"""`stoker doctor`: what stoker finds on this machine, and what to do about anything slow or missing."""

import typer

from stoker._text import printable


def doctor() -> None:
    """Print the devices, instruction sets, codecs, extras and settings, with a remedy for anything slow or missing."""
    from stoker._tools.checkup import examine

    sections = examine()
    for title, findings in sections.items():
        typer.secho(title, bold=True)
        width = max(len(finding.subject) for finding in findings)
        for finding in findings:
            typer.echo(f"  {finding.subject:{width}}  {printable(finding.state)}")
        typer.echo()
    findings = [finding for findings in sections.values() for finding in findings]
    remedies = dict.fromkeys(finding.remedy for finding in findings if finding.remedy)
    typer.secho("What to do" if remedies else "Nothing is slow or missing.", bold=True)
    for remedy in remedies:
        typer.echo(f"  - {printable(remedy)}")
    if any(finding.is_error for finding in findings):
        raise typer.Exit(1)


def add_to(app: typer.Typer) -> None:
    app.command()(doctor)
