//! ERB as the Ruby method that it stands for, line by line, so that its branches are followed as a method's are.

use std::fmt::Write;
use std::ops::RangeInclusive;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::ruby::parting;

type Lines = RangeInclusive<u32>;

/// Comments that hold for a whole template, wherever they stand.
const MAGIC_WORDS: [&str; 3] = ["locals:", "coding", "frozen"];

enum Piece<'a> {
    /// Ends with its line at the latest.
    Text(&'a str),
    Output(&'a str),
    Code(&'a str),
    /// A comment, or a tag that is escaped as `<%%`.
    Inert(&'a str),
}

/// Each with the index of the line on which it begins.
fn pieces(template: &str) -> Option<Vec<(usize, Piece<'_>)>> {
    let (mut found, mut line, mut rest) = (Vec::new(), 0, template);
    while !rest.is_empty() {
        let first_line = rest.split_inclusive('\n').next()?;
        let text = first_line.split("<%").next()?;
        found.push((line, Piece::Text(text)));
        rest = &rest[text.len()..];
        if text.len() == first_line.len() {
            line += 1;
            continue;
        }
        let (tag, after) = rest[2..].split_once("%>")?;
        let code = tag.strip_suffix('-').unwrap_or(tag);
        found.push(match code.chars().next() {
            Some('=') => (line, Piece::Output(code.trim_start_matches('='))),
            Some('#' | '%') => (line, Piece::Inert(code)),
            _ => (line, Piece::Code(code.strip_prefix('-').unwrap_or(code))),
        });
        (line, rest) = (line + tag.matches('\n').count(), after);
    }
    Some(found)
}

/// Whether compiled code, which starts at `first_line`, has each tag on the template's own line.
pub fn keeps_lines(template: &[u8], script: &[u8], first_line: i64) -> bool {
    let (template, script) = (String::from_utf8_lossy(template), String::from_utf8_lossy(script));
    let (script, mut found) = (Vec::from_iter(script.lines()), Vec::new());
    for (line, piece) in pieces(&template).unwrap_or_default() {
        let (Piece::Output(code) | Piece::Code(code)) = piece else { continue };
        let own = (line as i64 + 1..).zip(code.lines()).filter(|(_, code)| !code.trim().is_empty());
        let compiled = |line: i64| script.get(usize::try_from(line.checked_sub(first_line)?).ok()?);
        found.extend(own.map(|(line, code)| compiled(line).is_some_and(|it| it.contains(code.trim()))));
    }
    !found.is_empty() && !found.contains(&false)
}

/// As [`parting::lines`], for two versions of a template.
pub fn parting(known: &[u8], other: &[u8], was_run: &dyn Fn(Lines) -> bool) -> Option<Vec<Lines>> {
    let in_template = |lines: Lines| lines.start().saturating_sub(1)..=lines.end().saturating_sub(1);
    let [known, other] = [known, other].map(|text| method(str::from_utf8(text).ok()?));
    let found = parting::lines(known?.as_bytes(), other?.as_bytes(), &|lines| was_run(in_template(lines)))?;
    Some(found.into_iter().map(in_template).collect())
}

/// The template's first line is the method's second. Text becomes the hash of its whole line, since what else stands
/// there decides whether spaces are trimmed. What has no place among the statements goes into the method's name.
fn method(template: &str) -> Option<String> {
    let (lines, pieces) = (Vec::from_iter(template.split_inclusive('\n')), pieces(template)?);
    // With one of ERB's options, such a line is code.
    if lines.iter().any(|line| line.starts_with('%')) {
        return None;
    }
    let is_magic = |line: &&&str| line.split('#').skip(1).any(|rest| MAGIC_WORDS.iter().any(|it| rest.contains(it)));
    let mut name = lines.iter().filter(is_magic).fold(0, |hash, line| xxh3_64_with_seed(line.as_bytes(), hash));
    let (mut body, mut is_line_due, mut is_commented, mut awaits_when) = (String::new(), true, false, false);
    for (at, (line, piece)) in pieces.iter().enumerate() {
        let hash = xxh3_64(lines[*line].as_bytes());
        // Text before a tag that may end its branch is no sign of who gets to the line, so it joins the line before.
        let starts_line = match (piece, pieces.get(at + 1)) {
            (Piece::Text(text), _) if text.ends_with('\n') => !text.trim().is_empty(),
            (Piece::Text(_), next) => matches!(next, None | Some((_, Piece::Output(_)))),
            _ => true,
        } && std::mem::take(&mut is_line_due);
        if starts_line {
            body.push('\n');
            is_commented = false;
        }
        match piece {
            Piece::Text(_) if is_commented || awaits_when => name = xxh3_64_with_seed(&hash.to_le_bytes(), name),
            Piece::Text(_) if starts_line => write!(body, "@out = {hash};").ok()?,
            Piece::Text(_) => write!(body, "({hash});").ok()?,
            Piece::Inert(text) => {
                name = xxh3_64_with_seed(text.as_bytes(), name);
                body.extend(text.matches('\n'));
            }
            Piece::Output(code) | Piece::Code(code) => {
                write!(body, "{}{code};", if matches!(piece, Piece::Output(_)) { "@out = " } else { "" }).ok()?;
                let last_line = code.rsplit('\n').next()?;
                is_commented |= last_line.split('#').skip(1).any(|rest| !rest.starts_with('{'));
                awaits_when = code.split_whitespace().next() == Some("case") && !code.contains("when");
            }
        }
        if matches!(piece, Piece::Text(text) if text.ends_with('\n')) && std::mem::replace(&mut is_line_due, true) {
            body.push('\n');
            is_commented = false;
        }
    }
    Some(format!("def _{name};{body}\nend\n"))
}

#[cfg(test)]
mod tests {
    const VIEW: &str = "<h1><%= title %></h1>
        <% if gift? %>
          <p>Wrapped</p>

        <% elsif bulk? %>
          <p class='bulk'><%= rebate %></p>
        <% end %>
        <%# locals: (size: 1) %>
        <% case size %>
        <% when 1 %>
          <%= link_to small do %>
            Small
          <% end %>
        <% end %>
        <%= total %>";

    /// The first and last line of what stands for an edit.
    fn parting(old: &str, new: &str) -> Option<Vec<(u32, u32)>> {
        assert!(VIEW.contains(old));
        let found = super::parting(VIEW.as_bytes(), VIEW.replacen(old, new, 1).as_bytes(), &|_| true)?;
        Some(found.iter().map(|lines| (*lines.start(), *lines.end())).collect())
    }

    #[test]
    fn an_edit_belongs_to_its_branch_or_block() {
        assert_eq!(parting("Wrapped", "Boxed"), Some(vec![(3, 4)]));
        assert_eq!(parting("'bulk'", "'many'"), Some(vec![(6, 6)]));
        assert_eq!(parting("<%= rebate", "<%== rebate"), Some(vec![(6, 6)]));
        assert_eq!(parting("Small", "Tiny"), Some(vec![(12, 12)]));
    }

    #[test]
    fn an_edit_that_is_felt_outside_its_branch_reaches_further() {
        assert!(parting("gift?", "free?").unwrap().contains(&(1, 15)));
        assert!(parting("<p>Wrapped</p>", "<% total = 1 %>").unwrap().contains(&(15, 15)));
        assert_eq!(parting("size: 1", "size: 2"), None);
    }

    #[test]
    fn a_template_that_no_longer_compiles_fails_on_every_way() {
        let broken = ["<% end %>", "<%= small", "<% else %>", "<% when 2 %>", "<% retry %>", "<% SIZE = 1 %>"];
        broken.iter().for_each(|tag| assert_eq!(parting("Small", tag), None, "{tag}"));
        assert_eq!(parting("Wrapped", "<% next %>"), None);
        assert!(parting("Small", "<% next if span.end %>").is_some());
    }

    #[test]
    fn lines_are_trusted_only_where_the_compiled_code_keeps_them() {
        let (template, script) = (b"Hi\n<%= name %>\n", b"def show\nout << 'Hi\n'; out << ( name )\nend");
        assert!(super::keeps_lines(template, script, 0));
        assert!(!super::keeps_lines(template, script, 1));
        assert!(!super::keeps_lines(b"p = name\n", script, 0));
    }
}
