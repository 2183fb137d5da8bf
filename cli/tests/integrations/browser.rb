# frozen_string_literal: true

# Opens a page in headless Chromium, and prints as JSON what each step gives.
#
#   browser.rb PAGE STEP...
#
# A step is `keys:NAME_OR_TEXT`, `scheme:dark` or `scheme:light`, `picture:FILE`, or a JavaScript expression.

require "json"
require "selenium-webdriver"

def on_path(*names)
  ENV.fetch("PATH").split(":").product(names).map { |parts| File.join(parts) }.find { |path| File.executable?(path) }
end

flags = %w[headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update
           disable-sync disable-dev-shm-usage hide-scrollbars]
flags << "host-resolver-rules=MAP * ~NOTFOUND" << "window-size=#{ENV.fetch("WINDOW_SIZE", "1100,900")}"
flags << "no-sandbox" if Process.euid.zero?
options = Selenium::WebDriver::Chrome::Options.new(args: flags.map { |flag| "--#{flag}" })
options.binary = on_path("chromium", "chromium-browser", "google-chrome")
options.logging_prefs = { browser: "ALL" }
service = Selenium::WebDriver::Service.chrome(path: on_path("chromedriver"))
browser = Selenium::WebDriver.for(:chrome, options:, service:)

begin
  page, *steps = ARGV
  browser.navigate.to("file://#{File.expand_path(page)}")
  answers = steps.filter_map do |step|
    kind, value = step.split(":", 2)
    case kind
    when "keys" then browser.action.send_keys(%w[tab enter space].include?(value) ? value.to_sym : value).perform
    when "scheme"
      browser.execute_cdp("Emulation.setEmulatedMedia", features: [{ name: "prefers-color-scheme", value: }])
    when "picture" then browser.save_screenshot(value)
    else next [browser.execute_async_script("setTimeout(() => arguments[0](#{step}), 20)")]
    end
    nil
  end
  puts JSON.generate(answers: answers.flatten(1), complaints: browser.logs.get(:browser).map(&:message))
ensure
  browser.quit
end
