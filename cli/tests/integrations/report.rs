//! `impact report`, in a real browser.

use serde_json::{Value, json};

use crate::support::{Project, tools};

const BROWSER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integrations/browser.rb");
const MARKUP: &str = "</script><img src=x onerror=alert(1)> año | @all";

/// The change breaks a test whose name is markup, and adds a line that no test runs.
fn changed_shop() -> Project {
    let project = crate::lean(Project::shop());
    let odd = format!("  define_method('test_{MARKUP}') {{ assert Tax.on(50) == 5, '{MARKUP}' }}\n  def test_tenth");
    project.edit("test/tax_test.rb", "  def test_tenth", &odd);
    project.commit_and_record();
    project.edit(
        "lib/tax.rb",
        "amount / 10",
        &format!("if amount.zero?\n      return '{MARKUP}'\n    end\n    amount / 9 + 1"),
    );
    project
}

/// What each expression among the steps gives. The page must not complain, as it does of anything that it may not load.
fn browse(project: &Project, steps: &[&str]) -> Option<Value> {
    tools::find("chromedriver").filter(|_| project.has_gem("selenium-webdriver"))?;
    let seen = project.run("ruby", &[&[BROWSER, "tmp/report.html"], steps].concat()).success().json();
    assert_eq!(seen["complaints"], json!([]));
    Some(seen["answers"].clone())
}

#[test]
fn a_reviewer_gets_through_the_page_by_keyboard() {
    let project = changed_shop();
    project.impact(&["run", "--retries", "0"]).exits(1);
    project.impact(&["report", "-o", "tmp/report.html"]).success().says("wrote tmp/report.html");
    let texts = |selector: &str| format!("[...document.querySelectorAll('{selector}')].map(it => it.innerText.trim())");
    let background = "getComputedStyle(document.body).backgroundColor";
    let steps: [&[&str]; 8] = [
        &[&texts("#verdicts b, #lines b"), &texts(".row.added .runs"), &texts(".not_run code")],
        &["[...document.querySelectorAll('.tile.selected')].map(it => it.dataset.path).sort()"],
        &["document.querySelector('.added button').focus()", "keys:enter", &texts(".runners code")],
        &["keys:/", "keys:onerror", &texts("#found"), "keys:tab", "keys:tab", "keys:enter"],
        &[
            "document.activeElement.firstChild.innerText",
            &texts(".test[open] ol:first-of-type li"),
            &texts(".test .tag"),
        ],
        &[
            "document.querySelector('.tile.failing[data-path*=invoice]').click()",
            &texts("#groups > * > .card > summary code"),
        ],
        &["scheme:light", background, "scheme:dark", background],
        &["[document.images.length, performance.getEntriesByType('resource').length]"],
    ];
    let Some(seen) = browse(&project, &steps.concat()) else { return };
    let odd = format!("TaxTest#test_{MARKUP}");
    let expected = json!([
        ["4", "1"],
        ["4 tests", "no test", "", "4 tests"],
        [format!("+       return '{MARKUP}'")],
        ["test/integration/checkout_test.rb", "test/invoice_test.rb", "test/tax_test.rb"],
        null,
        ["CheckoutTest#test_pays", "InvoiceTest#test_amount", odd, "TaxTest#test_tenth"],
        ["1 test in 1 file"],
        odd,
        ["Tax.on was modified", "runs Tax.on"],
        ["newly failing"],
        null,
        ["test/invoice_test.rb"],
        "rgb(255, 255, 255)",
        "rgb(15, 19, 24)",
        [0, 0],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn verdicts_are_shown_only_for_the_code_that_they_are_of() {
    let project = changed_shop();
    let short = |options: &[&str]| project.impact(&[&["report", "--format", "markdown"], options].concat());
    short(&[]).success().prints("no test has run on this code").prints("0 that no test runs, 3 not known");
    project.impact(&["report"]).success().prints("up to 4 tests");

    project.impact(&["run", "--retries", "0"]).exits(1);
    project.impact(&["report", "-o", "page.html"]).success();
    let report = short(&[]);
    report.prints("Verdicts: **4 newly failing**.").prints("| `lib/tax.rb` | 4 |").prints("| `test/tax_test.rb` | 2 |");
    report.prints("| &#60;/script&#62;&#60;img src=x onerror=alert(1)&#62; año \\| @&#8203;all |");

    project.shell("git checkout -q -b work; git commit -qam Tax").success();
    project.edit("lib/tax.rb", "+ 1", "+ 2");
    short(&["--since", "main"]).prints("no test has run on this code");
    short(&["--since", "main", "--head", "work"]).prints("4 newly failing").prints("2 run, 1 that no test runs");
}

#[test]
fn any_change_gives_a_page() {
    let project = crate::recorded_shop();
    project.impact(&["report"]).success().prints("No file has changed.");
    project.impact_on_terminal(&["report"]).prints("tmp/impact/report.html");
    project.write("lib/tax.rb", b"module Tax\n  def (\xff\x1b[2J");
    project.write("logo <b>.png", b"\0\x01");
    project.shell("rm lib/invoice.rb; echo >> test/test_helper.rb; ln -s cart.rb lib/basket.rb").success();
    let page = project.impact(&["report"]);
    page.success().prints("logo &lt;b&gt;.png").prints("\\u{1b}[2J").prints("removed");
    project.impact(&["report", "-o", "lib/cart.rb/page.html"]).refuses(3, "cannot write");
}
