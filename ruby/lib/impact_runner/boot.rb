# frozen_string_literal: true

require_relative "../impact_recorder/frameworks"
require_relative "compile_cache"
require_relative "driver"
require_relative "fields"
require_relative "pairing"
require_relative "plan"
require_relative "session"

# Inside the project's own runner, keeps the planned cases, puts the likeliest first and reports each result.
#
# It requires no gem and defines no constant but ImpactRunner and ImpactRecorder. Without IMPACT_RUN it
# changes nothing, so a Spring server may keep it.
module ImpactRunner
  VARIABLE = "IMPACT_RUN"
  Frameworks = ImpactRecorder::Frameworks

  class << self
    def boot
      Frameworks.drive(Driver.new)
      CompileCache.install
      at_exit { note_exit($!) } # rubocop:disable Style/SpecialGlobalVars
      join_resident
      narrow_rake_loader if $PROGRAM_NAME.end_with?("rake_test_loader.rb") && session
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
      before_test_files
      plan = session&.plan or return
      ::Rails::TestUnit::Runner.load_tests([]) if plan.everything? && defined?(::Rails::TestUnit::Runner)
      session.load_files
    end

    # Rails runs `test:prepare`, which builds the assets, only for a command that names no file, and ours names one.
    def load_rails_tests
      before_test_files
      command = ::Rails::Command::TestCommand if defined?(::Rails::Command::TestCommand)
      command.allocate.send(:run_prepare_task) if session && command&.private_method_defined?(:run_prepare_task)
      load_files
    end

    private

    def join_resident
      return unless ENV.key?("IMPACT_RESIDENT")

      require_relative "resident"
      Resident.start
    end

    def before_test_files = (Resident::WarmUp.reach_tests("minitest") if defined?(Resident::WarmUp))

    # Rake's TestTask names every test file, and loading them can take longer than the planned cases.
    def narrow_rake_loader
      before_test_files
      plan = session.plan
      return if plan.everything?

      ARGV.reject! { |word| Frameworks::TEST_FILE.match?(word.b) && File.file?(word) && !plan.wants_file?(word) }
      ARGV.unshift(*plan.files_to_load("minitest")) if plan.adds_files?
    end

    def note_exit(error)
      if error.nil? || error.is_a?(SystemExit)
        @session&.exited(error)
      elsif !error.is_a?(SignalException)
        session&.error("", error)
      end
    end
  end
end

ImpactRunner.boot
