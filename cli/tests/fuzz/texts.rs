use std::collections::BTreeSet;
use std::path::{Component, Path};

use impact_eval::ci::logs;
use impact_selector::ErrorKind;
use impact_selector::config::Config;

use crate::driver;
use crate::mutate::Random;

const SETTINGS: &[&str] = &[
    "command = ['bin/rails', 'test']\nsources = ['app']\nroots = ['packs/é']\nkeep_jit = true\n",
    "whole_suite = ['config/{a,b}.yml']\nquiet = ['design/**', '[a-c]?/*.md']\n",
    "always_run = [\"test/smoke/**/*_test.rb\"]\ncontract_tests = ['''test/{api,e2e/*}''']\n",
    "[[rules]]\npaths = ['proto/**/*.proto']\ntests = ['test/api']\n",
    "[weights]\nline = 0.8\nstatic = 1\n[run]\nretries = 3\non_low_confidence = 'warn'\n",
    "[remote]\nurl = 'origin'\ntimeout = 15\nkeep = 5\n",
    "[jev]\nkeep = 0.5\ndeadline = 1e1\nwithhold = ['private']\n[jev.questions]\nexercises = '{test}?'\n",
];
const SETTINGS_WORDS: &str = "[ ] { } {a, , * **/ ? [!a] \\ \\u0000 ' \" = a. {a= \n \r\n \u{feff} é 9 - nan inf 1e999 \
                              1979-05-27 # '*', /";

const LOGS: &[&str] = &[
    "  1) Failure:\nCartTest#test_total [/home/app/test/cart_test.rb:12]:\nExpected: 1\n\n\
     7 runs, 9 assertions, 1 failures, 0 errors, 0 skips\n",
    "Error:\nShop::CartTest#test_pays:\nNoMethodError: café\n    lib/cart.rb:3:in `total'\n    \
     test/shop/cart_test.rb:9:in `block'\n\nbin/rails test test/shop/cart_test.rb:8\n",
    "test\tRun tests\t\u{feff}2024-01-02T03:04:05.678Z \x1b[31mrspec './spec/cart_spec.rb[1:2]'\x1b[0m # Cart adds\r\n\
     test\tRun tests\t2024-01-02T03:04:06.000Z ##[error]An error occurred while loading ./spec/tax_spec.rb.\r\n",
    "Skipped:\nCartTest#test_later [test/cart_test.rb:20]:\n^[[33mlater^[[0m\nFailure:\nCartTest#test_x [helper.rb:1]:\n",
];
const LOG_WORDS: &str = "\t \n \r \x1b[ ^[[ .rb .rb: .rb[ / ../ ./ /gems/ test/ spec/ # :: é \u{feff} Z 1 Failure:\n \
                         \nError:\nA#b\n _test.rb:1 \0 - '";

fn mangled(random: &mut Random, samples: &[&str], words: &str) -> Vec<u8> {
    let words: Vec<_> = words.split(' ').chain([" "]).collect();
    let mut bytes = random.pick(samples).as_bytes().to_vec();
    (0..random.size(2)).for_each(|_| random.mangle(&mut bytes, &words));
    bytes
}

#[test]
fn settings() {
    SETTINGS.iter().for_each(|sample| _ = Config::parse(sample.as_bytes()).unwrap());
    driver::run("settings", 2000, |random| match Config::parse(&mangled(random, SETTINGS, SETTINGS_WORDS)) {
        Ok(config) => {
            let of_rules = config.rules.iter().flat_map(|rule| [&rule.paths, &rule.tests]);
            for globs in of_rules.chain([&config.whole_suite, &config.quiet, &config.always_run]) {
                globs.matches("test/smoke/é/cart_test.rb");
            }
            config.is_contract_test("test/api/cart_test.rb");
            true
        }
        Err(error) => {
            assert!(error.kind == ErrorKind::Usage && error.cause.starts_with("impact.toml"), "{error}");
            assert!(error.cause.len() < 2000, "an error of {} bytes", error.cause.len());
            false
        }
    });
}

#[test]
fn globs_that_would_overwhelm_the_matcher_are_refused() {
    let nested = |depth: usize| format!("{}a{}", "{a,".repeat(depth), "}".repeat(depth));
    let parse = |glob: &str| Config::parse(format!("quiet = ['{glob}']").as_bytes()).map_err(|error| error.cause);
    assert!(parse(&nested(32)).unwrap().quiet.matches("a"));
    assert!(parse(&nested(300)).is_err_and(|cause| cause.contains("nested too deeply")));
    assert!(parse(&"?".repeat(900_000)).is_err_and(|cause| cause.contains("line 1: a glob may be")));
}

#[test]
fn ci_log() {
    let known = BTreeSet::from(["test/cart_test.rb", "test/shop/cart_test.rb", "spec/cart_spec.rb"].map(String::from));
    LOGS.iter().for_each(|log| assert!(!logs::failed_files(log, &known).is_empty(), "{log}"));
    driver::run("ci_log", 2000, |random| {
        let failed = logs::failed_files(&String::from_utf8_lossy(&mangled(random, LOGS, LOG_WORDS)), &known);
        for path in &failed {
            assert!(Path::new(path).components().all(|part| matches!(part, Component::Normal(_))), "{path:?}");
        }
        !failed.is_empty()
    });
}
