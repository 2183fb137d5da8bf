# frozen_string_literal: true

require_relative "impact_runner/fields"
require_relative "impact_runner/plan"
require_relative "impact_runner/session"
require_relative "impact_runner/minitest"
require_relative "impact_runner/rspec"

# The entry that RUBYOPT loads into every Ruby process of `impact run`, before Bundler. Inside the
# project's own runner it keeps the planned cases, puts the likeliest first and reports each result.
#
# It requires no gem and defines no constant but ImpactRunner. Without IMPACT_RUN it changes nothing,
# so a Spring server may keep it.
module ImpactRunner
  VARIABLE = "IMPACT_RUN"
  # Unbound, since classes override it.
  NAME = Module.instance_method(:name)

  @hooks = Minitest::HOOKS.merge(RSpec::HOOKS)

  class << self
    def boot
      @hooks.delete_if { |name, _| (mod = loaded(name)) && attach(name, mod) }
      TracePoint.new(:end) { |event| closed(event.self) }.enable
      narrow_rake_loader
      at_exit { note_death($!) } # rubocop:disable Style/SpecialGlobalVars
    end

    # Nil outside a run, and in any process that a test started.
    def session
      folder = ENV.fetch(VARIABLE, "")
      return if folder.empty? || !File.directory?(folder)

      @session = Session.new(folder) unless @session&.folder == folder
      @session
    end

    # Takes the session for this process and its forks, so that a suite which a test starts runs in full.
    def claim
      session&.tap do
        ENV.delete(VARIABLE)
        original = ::Bundler::ORIGINAL_ENV if defined?(::Bundler::ORIGINAL_ENV)
        original.delete(VARIABLE) if original && !original.frozen?
      end
    end

    # Loads the planned Minitest files, in place of a list that would overflow a command line.
    def load_files
      plan = session&.plan or return
      ::Rails::TestUnit::Runner.load_tests([]) if plan.everything? && defined?(::Rails::TestUnit::Runner)
      plan.files_to_load("minitest").each { |path| require path }
    end

    private

    def loaded(name)
      name.split("::").reduce(Object) do |outer, inner|
        break unless outer.const_defined?(inner, false) && !outer.autoload?(inner)

        outer.const_get(inner, false)
      end
    end

    def closed(mod)
      name = NAME.bind_call(mod)
      @hooks.delete(name) if @hooks.key?(name) && attach(name, mod)
    end

    # A class may be opened before the body that gives it its methods.
    def attach(name, mod)
      method, hook = @hooks[name]
      (mod.method_defined?(method) || mod.singleton_class.method_defined?(method)) && hook.call(mod)
    end

    # Rake's TestTask names every test file, and loading them can take longer than the planned cases.
    def narrow_rake_loader
      plan = session&.plan if $PROGRAM_NAME.end_with?("rake_test_loader.rb")
      return if plan.nil? || plan.everything?

      ARGV.reject! { |word| Minitest::TEST_FILE.match?(word.b) && File.file?(word) && !plan.wants_file?(word) }
      ARGV.unshift(*plan.files_to_load("minitest")) if plan.adds_files?
    end

    def note_death(error)
      return if error.nil? || error.is_a?(SystemExit) || error.is_a?(SignalException)

      session&.error("The suite did not load.", error)
    end
  end
end

ImpactRunner.boot
