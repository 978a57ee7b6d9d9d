"""One command object for each verb: `Command(context).run(...)` returns a `Result`."""
