//! Requirements as Python writes them, and files of them.

use std::fmt;
use std::path::Path;

use super::files;
pub(super) use crate::package::source::pypi::normalise_python_name as normalise;
use crate::{Error, ErrorKind, Result};

const MAX_REQUIREMENTS: usize = 10_000;
const MAX_FILES: usize = 64;

/// `name[extras] versions ; marker`, or `name @ url`. uv reads the parts that stay text here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Requirement {
    /// Normalised.
    pub name: String,
    pub extras: Vec<String>,
    /// Such as `>=1.2,<2`, or ` @ URL`.
    pub versions: String,
    pub marker: Option<String>,
}

impl Requirement {
    /// Refuses whatever uv would read as an option, a path or more than one requirement.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let (name, rest) =
            text.split_at(text.find(|letter| !is_in_name(letter)).unwrap_or(text.len()));
        let has_option = text.split_whitespace().any(|word| word.starts_with(['-', '#']));
        if !name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            || has_option
            || text.contains(|letter: char| {
                (letter.is_control() && letter != '\t') || "\\$".contains(letter)
            })
        {
            return None;
        }
        let (extras, rest) = match rest.trim_start().strip_prefix('[') {
            Some(rest) => rest.split_once(']')?,
            None => ("", rest),
        };
        let (versions, marker) = match rest.split_once(';') {
            Some((versions, marker)) => (versions.trim(), Some(marker.trim().to_owned())),
            None => (rest.trim(), None),
        };
        let versions = match versions.strip_prefix('@') {
            Some(url) => format!(" @ {}", url.trim()),
            None => versions.replace(['(', ')', ' ', '\t'], ""),
        };
        let extras: Vec<_> =
            extras.split(',').map(normalise).filter(|name| !name.is_empty()).collect();
        let is_sound = (versions.is_empty()
            || versions.starts_with([' ', '<', '>', '=', '!', '~']))
            && extras.iter().all(|extra| extra.chars().all(is_in_name) && !extra.starts_with('-'));
        is_sound.then(|| Self { name: normalise(name), extras, versions, marker })
    }

    /// One of envpull's own.
    pub(super) fn known(text: &str) -> Self {
        Self::parse(text).expect("the tables hold only requirements")
    }

    pub(super) fn url(&self) -> Option<&str> {
        self.versions.strip_prefix(" @ ")
    }

    /// The requirement as it applies with these extras chosen, or None if it belongs to others.
    pub(super) fn under_extras(&self, chosen: &[String]) -> Option<Self> {
        let Some(mut rest) = self.marker.as_deref().filter(|marker| marker.contains("extra"))
        else {
            return Some(self.clone());
        };
        let (mut marker, mut is_chosen) = (String::new(), false);
        while let Some((before, after)) = rest.split_once("extra") {
            let mut quoted = after.splitn(3, ['"', '\'']).skip(1);
            let holds = chosen.contains(&normalise(quoted.next()?));
            // uv evaluates no extras here, so each test of one becomes a constant.
            marker.extend([
                before,
                if holds { "python_version >= '0'" } else { "python_version < '0'" },
            ]);
            is_chosen |= holds;
            rest = quoted.next()?;
        }
        is_chosen.then(|| Self { marker: Some(marker + rest), ..self.clone() })
    }

    /// Without its marker, for a report.
    pub(super) fn brief(&self) -> String {
        Self { marker: None, ..self.clone() }.to_string()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        if !self.extras.is_empty() {
            write!(formatter, "[{}]", self.extras.join(","))?;
        }
        formatter.write_str(&self.versions)?;
        self.marker.iter().try_for_each(|marker| write!(formatter, " ; {marker}"))
    }
}

/// A line of a requirements file, and where it stands.
pub(super) struct Line {
    pub text: String,
    pub place: String,
}

/// The lines of a requirements file and of those that it includes, which must lie within `root`.
/// Comments, hashes and options are left out: a package does not choose the registry.
pub(super) fn read_lines(file: &Path, root: &Path) -> Result<Vec<Line>> {
    let (mut waiting, mut read, mut lines) = (vec![file.to_owned()], Vec::new(), Vec::new());
    while let Some(file) = waiting.pop() {
        let real = files::within(root, &file)?;
        if read.contains(&real) {
            continue;
        }
        let text = files::read_text(&real)?.replace("\r\n", "\n").replace('\r', "\n");
        let (name, mut joined) = (file.file_name().unwrap_or_default().display(), String::new());
        for (number, line) in (1..).zip(text.lines().chain([""])) {
            let line = format!(" {}", line.replace('\t', " "));
            let line = line.split(" #").next().unwrap_or_default().trim_end();
            joined += line.trim_end_matches('\\');
            if line.ends_with('\\') {
                continue;
            }
            let whole = std::mem::take(&mut joined);
            let whole = whole.trim();
            let after = |flags: [&str; 2]| {
                let value = flags.iter().find_map(|flag| whole.strip_prefix(flag));
                value.map(|value| value.trim_start_matches([' ', '=']))
            };
            if let Some(included) = after(["--requirement", "-r"]) {
                waiting.push(real.with_file_name(included));
            } else if let Some(text) = after(["--editable", "-e"]).or(whole.split(" --").next())
                && !text.is_empty()
                && !text.starts_with('-')
            {
                lines
                    .push(Line { text: text.trim().to_owned(), place: format!("{name}:{number}") });
            }
        }
        read.push(real);
        if lines.len() > MAX_REQUIREMENTS || read.len() > MAX_FILES {
            let message = format!(
                "{name} passes the limit of {MAX_REQUIREMENTS} requirements in {MAX_FILES} files"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
    }
    Ok(lines)
}

/// The requirements in a constraints file, for `BuildOptions::constraints`.
pub(crate) fn read_constraints(file: &Path) -> Result<Vec<String>> {
    let constraint = |Line { text, place }| match Requirement::parse(&text) {
        Some(requirement) if requirement.url().is_none() => {
            Ok(Requirement { extras: Vec::new(), ..requirement }.to_string())
        }
        _ => Err(Error::new(ErrorKind::Usage, format!("{place}: `{text}` is not a constraint"))
            .with_hint("write `name==version`, and give a folder or an address with `--with`")),
    };
    let constraints: Vec<_> =
        read_lines(file, Path::new("/"))?.into_iter().map(constraint).collect::<Result<_>>()?;
    if constraints.is_empty() {
        return Err(Error::new(ErrorKind::Usage, format!("{} has no constraints", file.display())));
    }
    Ok(constraints)
}

/// Requirements that came from a lock or an index, which are no more trusted than a package.
pub(super) fn parse_all(texts: &[String]) -> Result<Vec<Requirement>> {
    texts.iter().map(|text| Requirement::parse(text).ok_or_else(|| not_one(text))).collect()
}

pub(super) fn not_one(text: &str) -> Error {
    Error::new(ErrorKind::Usage, format!("`{text}` is not a requirement"))
        .with_hint("write it as `name`, `name==1.2`, `git+https://…` or `./folder`")
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Rng;

    use super::*;

    fn shown(text: &str) -> Option<String> {
        Requirement::parse(text).map(|requirement| requirement.to_string())
    }

    #[test]
    fn spellings_of_a_requirement_come_out_alike() {
        assert_eq!(shown("Doom_Py (>= 0.0.11, <1)").unwrap(), "doom-py>=0.0.11,<1");
        assert_eq!(shown(" a [X, y_z];os_name=='nt'").unwrap(), "a[x,y-z] ; os_name=='nt'");
        assert_eq!(shown("a@https://host/a.whl").unwrap(), "a @ https://host/a.whl");
    }

    #[test]
    fn options_paths_and_second_lines_are_not_requirements() {
        for text in ["", "-e .", "a --hash=x", "a\n-i x", "./a", "a/b", "a[b", "a @ x/${TOKEN}"] {
            assert_eq!(shown(text), None, "{text:?}");
        }
    }

    #[test]
    fn only_the_chosen_extras_apply() {
        let under = |marker: &str| {
            let requirement = Requirement::parse(&format!("a; {marker}")).unwrap();
            requirement.under_extras(&["all-envs".into()]).map(|kept| kept.marker.unwrap())
        };
        assert_eq!(under("extra == 'test'"), None);
        assert_eq!(under("os_name == 'nt'").unwrap(), "os_name == 'nt'");
        assert_eq!(
            under("os_name == 'nt' and extra == \"All_Envs\"").unwrap(),
            "os_name == 'nt' and python_version >= '0'"
        );
    }

    #[test]
    fn whatever_parses_is_one_line_that_begins_with_a_name() {
        let parts =
            ["a", "B_1", "-", " ", "[", "]", ";", "@", "==", "\n", "é", "extra", "'", "(", "#"];
        let mut rng = Rng::new(1);
        let mut pick = |count: usize| (rng.next_u64() % count as u64) as usize;
        let mut parsed = 0;
        for _ in 0..20_000 {
            let text: String = (0..pick(8)).map(|_| parts[pick(parts.len())]).collect();
            let Some(requirement) = Requirement::parse(&text) else { continue };
            parsed += 1;
            requirement.under_extras(&["a".into()]);
            let line = requirement.to_string();
            assert!(line.starts_with(['a', 'b', 'e']) && !line.contains('\n'), "{text:?}");
        }
        assert!(parsed > 500);
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let text = "# pins\n--index-url http://x\nNumPy==1.19.5 \\\n  --hash=sha256:00\n\tgym == 0.17.3  # old";
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved: [Vec<u8>; 4] = [
            text.into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            text.replace('\n', "\r").into(),
            wide(&format!("\u{feff}{text}")),
        ];
        for bytes in saved {
            let file = folder.path().join("constraints.txt");
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read_constraints(&file).unwrap(), ["numpy==1.19.5", "gym==0.17.3"]);
        }
    }
}
