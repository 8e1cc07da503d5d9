//! Requirements as Python writes them, and files of them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use super::files;
use envpull_base::{Error, ErrorKind, Result};
pub(super) use envpull_package::source::pypi::normalise_python_name as normalise;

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

    /// The same, to be taken from `address`.
    pub(super) fn at(self, address: &str) -> Self {
        Self { versions: format!(" @ {address}"), ..self }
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

/// What the `Requires-Dist` lines of `package` ask for with these extras, and with those that they
/// name in turn.
pub(super) fn under_extras(package: &str, lines: &[String], extras: &[String]) -> Vec<Requirement> {
    let all: Vec<_> = lines.iter().filter_map(|line| Requirement::parse(line)).collect();
    let mut extras = extras.to_vec();
    loop {
        let applying = all.iter().filter_map(|requirement| requirement.under_extras(&extras));
        let (own, others): (Vec<_>, Vec<_>) = applying.partition(|it| it.name == package);
        match own.into_iter().flat_map(|it| it.extras).find(|extra| !extras.contains(extra)) {
            Some(extra) => extras.push(extra),
            None => return others,
        }
    }
}

/// Bounds on versions without the slips that old tools let through, as in `>=3.`, `>=3.5.*`, `<2,`
/// or `>=2011k`.
pub(super) fn mended(versions: &str) -> String {
    let clauses = versions.split(',').map(str::trim).filter(|clause| !clause.is_empty());
    let clauses = clauses.map(|clause| match clause.strip_suffix('*') {
        Some(start) if clause.starts_with(['=', '!']) => {
            format!("{}.*", start.trim_end_matches('.'))
        }
        // A letter alone is a pre-release up to `c`, and a post-release as `r`.
        _ => {
            let clause = clause.trim_end_matches(['*', '.']);
            let bare = clause.strip_suffix(|letter| matches!(letter, 'd'..='q' | 's'..='z'));
            let is_bound = |it: &&str| it.starts_with('>') && it.ends_with(char::is_numeric);
            bare.filter(is_bound).unwrap_or(clause).to_owned()
        }
    });
    Vec::from_iter(clauses).join(",")
}

/// Refuses what is not a hash such as `sha256:HEX`.
pub(super) fn check_hash(text: &str) -> Result<()> {
    const LENGTHS: [(&str, usize); 4] =
        [("md5", 32), ("sha256", 64), ("sha384", 96), ("sha512", 128)];
    let (kind, hex) = text.split_once(':').unwrap_or_default();
    if LENGTHS.contains(&(kind, hex.len())) && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Checksum, format!("`{text}` is not a hash"))
        .with_hint("a hash is `sha256:` and 64 hexadecimal digits"))
}

/// A bound on a distribution, and the files that may be installed for it, if they are given.
pub(super) struct Constraint {
    pub requirement: Requirement,
    pub hashes: BTreeSet<String>,
}

impl Constraint {
    /// Reads `name==version --hash=sha256:HEX …`.
    fn parse(text: &str) -> Result<Self> {
        let mut parts = text.split(" --hash");
        let first = parts.next().unwrap_or_default();
        let Some(requirement) = Requirement::parse(first).filter(|it| it.url().is_none()) else {
            return Err(Error::new(ErrorKind::Usage, format!("`{first}` is not a constraint"))
                .with_hint(
                    "write `name==version`, and give a folder or an address with `--with`",
                ));
        };
        let hashes: BTreeSet<_> =
            parts.map(|it| it.trim_matches([' ', '=']).to_lowercase()).collect();
        hashes
            .iter()
            .try_for_each(|it| check_hash(it).map_err(|it| it.with_kind(ErrorKind::Usage)))?;
        Ok(Self { requirement: Requirement { extras: Vec::new(), ..requirement }, hashes })
    }

    /// These may come from a lock or an index, which are no more trusted than a package.
    pub(super) fn parse_all(texts: &[String]) -> Result<Vec<Self>> {
        texts.iter().map(|text| Self::parse(text)).collect()
    }

    /// Only their bounds.
    pub(super) fn bounds(texts: &[String]) -> Result<Vec<Requirement>> {
        Ok(Self::parse_all(texts)?.into_iter().map(|it| it.requirement).collect())
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.requirement)?;
        self.hashes.iter().try_for_each(|hash| write!(formatter, " --hash={hash}"))
    }
}

/// A line of a requirements file, and where it stands.
pub(super) struct FileLine {
    pub text: String,
    /// Its `--hash` options, each with a space before it.
    hashes: String,
    place: String,
}

/// The lines of a requirements file and of those that it includes, which must lie within `root`.
/// Comments and other options are left out: a package does not choose the registry.
pub(super) fn read_lines(file: &Path, root: &Path) -> Result<Vec<FileLine>> {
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
                let options =
                    whole.split(" --").skip(1).filter(|option| option.starts_with("hash"));
                let hashes = options.map(|it| format!(" --{it}")).collect();
                let (text, place) = (text.trim().to_owned(), format!("{name}:{number}"));
                lines.push(FileLine { text, hashes, place });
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
pub fn read_constraints(file: &Path) -> Result<Vec<String>> {
    let constraint = |FileLine { text, hashes, place }| {
        let constraint = Constraint::parse(&format!("{text}{hashes}"));
        constraint.map(|it| it.to_string()).map_err(|error| error.context(place))
    };
    let constraints: Vec<_> =
        read_lines(file, Path::new("/"))?.into_iter().map(constraint).collect::<Result<_>>()?;
    if constraints.is_empty() {
        return Err(Error::new(ErrorKind::Usage, format!("{} has no constraints", file.display())));
    }
    Ok(constraints)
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
    fn an_extra_may_name_other_extras() {
        let lines = ["a", "b; extra == 'x'", "c; extra == 'y'", "me[x]; extra == 'all'"];
        let found = under_extras("me", &lines.map(Into::into), &["all".into()]);
        let found = Vec::from_iter(found.iter().map(ToString::to_string));
        assert_eq!(found, ["a", "b ; python_version >= '0'"]);
    }

    #[test]
    fn slips_in_old_bounds_are_mended() {
        assert_eq!(mended(">=3., >=3.5.*,!=3.0*,==2.*,"), ">=3,>=3.5,!=3.0.*,==2.*");
        assert_eq!(mended(">=2011k,>1b,>=1.dev"), ">=2011,>1b,>=1.dev");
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
        let hash = "a".repeat(64);
        let text = &*format!(
            "# pins\n--index-url http://x\nNumPy==1.19.5 \\\n  --hash SHA256:{hash}\n\tgym == 0.17.3  # old"
        );
        let numpy = format!("numpy==1.19.5 --hash=sha256:{hash}");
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
            assert_eq!(read_constraints(&file).unwrap(), [&numpy, "gym==0.17.3"]);
        }
    }
}
