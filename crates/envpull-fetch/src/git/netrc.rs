//! Reads a `.netrc` as git does through curl, which passes over what it does not know.

/// The first login and password for `host`, or else the `default` ones, that suit `user`.
pub(super) fn find(text: &str, host: &str, user: Option<&str>) -> Option<(String, String)> {
    let mut in_macro = false;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| {
        in_macro = line.starts_with("macdef") || (in_macro && !line.is_empty());
        !in_macro && !line.starts_with('#')
    });
    // The host, which `default` lacks, the login and the password.
    let mut entries = Vec::<[Option<String>; 3]>::new();
    let mut words = lines.flat_map(words);
    while let Some(word) = words.next() {
        match (word.to_lowercase().as_str(), entries.last_mut()) {
            ("machine", _) => entries.push([Some(words.next().unwrap_or_default()), None, None]),
            ("default", _) => entries.push(Default::default()),
            ("login", Some(entry)) => entry[1] = words.next(),
            ("password", Some(entry)) => entry[2] = words.next(),
            ("account", _) => drop(words.next()),
            _ => {}
        }
    }
    entries.sort_by_key(|entry| entry[0].is_none());
    entries.into_iter().find_map(|[machine, login, password]| {
        let login = login.or(user.map(String::from)).unwrap_or_default();
        let suits = machine.is_none_or(|machine| machine.eq_ignore_ascii_case(host))
            && user.is_none_or(|user| user == login);
        suits.then_some((login, password?))
    })
}

/// A word in double quotes may hold spaces, and there a backslash keeps the letter after it.
fn words(line: &str) -> impl Iterator<Item = String> {
    let mut letters = line.chars();
    std::iter::from_fn(move || {
        let first = letters.find(|letter| !letter.is_whitespace())?;
        if first != '"' {
            let rest = letters.by_ref().take_while(|letter| !letter.is_whitespace());
            return Some([first].into_iter().chain(rest).collect());
        }
        let quoted = std::iter::from_fn(|| match letters.next()? {
            '"' => None,
            '\\' => letters.next(),
            letter => Some(letter),
        });
        Some(quoted.collect())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_is_found_by_its_host_and_user() {
        let text = "\u{feff}#old machine a login x password x\r\nmacdef init\r\nmachine a login y password y\r\n\r\n\
            machine A\r\n login me\r\n password p\\'#\r\nmachine a login you password \"b \\\"c\"\n\
            machine b login me default login anyone password default";
        let find = |host, user| super::find(text, host, user).map(|(a, b)| format!("{a}:{b}"));
        assert_eq!(find("a", None).unwrap(), "me:p\\'#");
        assert_eq!(find("a", Some("you")).unwrap(), "you:b \"c");
        assert_eq!(find("b", None).unwrap(), "anyone:default");
        assert_eq!(find("a", Some("another")), None);
    }
}
