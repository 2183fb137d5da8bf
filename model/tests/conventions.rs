use impact_model::conventions::*;

#[test]
fn every_default_for_the_whole_suite_matches_its_file() {
    for path in [
        "Gemfile.lock",
        ".rspec",
        ".ruby-version",
        "test/test_helper.rb",
        "packs/a/spec/spec_helper.rb",
        "shop.gemspec",
    ] {
        assert!(is_whole_suite(path), "{path}");
    }
    assert!(!is_whole_suite("lib/shop/test_helper.rb") && !is_whole_suite("spec/fixtures/Gemfile.lock"));
}

#[test]
fn folders_match_by_whole_names_at_any_depth() {
    assert!(is_locale("engines/shop/config/locales/en.yml") && !is_locale("myconfig/locales/en.yml"));
    assert!(is_test("plugins/a/test/unit/b_test.rb") && !is_test("lib/latest/b_test.rb"));
    assert_eq!(view_name("packs/a/app/views/shared/_share.html+phone.erb").unwrap(), "shared/share");
    assert_eq!(stimulus_name("app/javascript/controllers/users/list_item_controller.js").unwrap(), "users--list-item");
    assert_eq!(fixture_sets("test/fixtures/admin/users.yml"), ["admin/users", "admin"]);
}

#[test]
fn the_mirroring_test_is_nearest() {
    let near = |test| nearness("packs/a/app/models/admin/user.rb", test, &[]);
    assert!(near("packs/a/test/models/admin/user_test.rb") > near("packs/a/test/models/user_test.rb"));
    assert_eq!(near("packs/b/test/models/admin/user_test.rb"), None);
}
