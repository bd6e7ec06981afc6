//! The only writers to the terminal: results on standard output, progress on standard error.

use crate::text::printable;
use clap::builder::styling::{AnsiColor, Style};
use std::io::{IsTerminal, Write};

/// A terminal gets no control characters. A pipe or a file gets the text as it is.
pub fn print(text: &str) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(printable(text).as_bytes())?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    stdout.flush()
}

pub fn progress(line: &str) {
    aside(Style::new().dimmed(), line);
}

pub fn error(line: &str) {
    aside(AnsiColor::Red.on_default(), line);
}

fn aside(style: Style, line: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", printable(line));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
