//! Finds the tables and functions that a statement names. It errs towards too many: the map's reader only asks for real ones.

const BEFORE_TABLE: [&[u8]; 6] = [b"from", b"join", b"into", b"update", b"table", b"truncate"];
const BETWEEN: [&[u8]; 6] = [b"only", b"if", b"not", b"exists", b"lateral", b"ignore"];
const AFTER_TABLES: [&[u8]; 9] =
    [b"where", b"select", b"set", b"values", b"group", b"order", b"having", b"limit", b"returning"];

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

pub fn each_table(sql: &[u8], mut found: impl FnMut(&[u8])) {
    let is_any = |word: &[u8], list: &[&[u8]]| list.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    // Whether a comma is followed by a table: here, and outside each open parenthesis.
    let (mut in_table_list, mut outside) = (false, Vec::new());
    let (mut expects_table, mut after_table, mut at) = (false, false, 0);
    while let Some(&byte) = sql.get(at) {
        let start = at;
        at += 1;
        match byte {
            b',' => expects_table = in_table_list,
            b'.' => expects_table = after_table,
            b'(' => outside.push(std::mem::take(&mut in_table_list)),
            b')' => in_table_list = outside.pop().unwrap_or(false),
            _ if is_word(byte) => {
                at += sql[at..].iter().take_while(|byte| is_word(**byte)).count();
                let word = &sql[start..at];
                let is_bare = start == 0 || !matches!(sql[start - 1], b'"' | b'`' | b'[');
                after_table = false;
                if is_bare && is_any(word, &BEFORE_TABLE) {
                    (expects_table, in_table_list) = (true, true);
                } else if is_bare && is_any(word, &AFTER_TABLES) {
                    (expects_table, in_table_list) = (false, false);
                } else if expects_table && !(is_bare && is_any(word, &BETWEEN)) {
                    if word.iter().any(u8::is_ascii_uppercase) {
                        found(&word.to_ascii_lowercase())
                    } else {
                        found(word)
                    }
                    (expects_table, after_table) = (false, true);
                } else if sql.get(at) == Some(&b'(') && word.iter().any(u8::is_ascii_lowercase) {
                    // SQL's own functions are written in capitals.
                    found(&word.to_ascii_lowercase());
                }
            }
            _ => {}
        }
    }
}
