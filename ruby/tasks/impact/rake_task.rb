# frozen_string_literal: true

require "rake"
require "shellwords"

# The task `test:impact`, which is `impact run`. Outside Rails, require this file in the Rakefile.
module ImpactTasks
  extend Rake::DSL

  # In a gem, then in a checkout.
  BINARIES = %w[../../libexec/impact ../../../target/release/impact].map { |it| File.expand_path(it, __dir__) }.freeze

  class << self
    def define
      return if Rake::Task.task_defined?("test:impact")

      desc "Run the tests that a change can break (SINCE=main, IMPACT_OPTS='--fail-fast')"
      task("test:impact") { run }
    end

    private

    def run
      succeeded = system({ "RAILS_ENV" => ("test" if defined?(::Rails)) }.compact, binary, "run", *arguments)
      abort "cannot run `#{binary}`: put impact on PATH, or name it in IMPACT_BINARY" if succeeded.nil?
      exit(Process.last_status.exitstatus || 1) unless succeeded
    end

    def binary = ENV.fetch("IMPACT_BINARY") { BINARIES.find { |path| File.executable?(path) } || "impact" }

    def arguments
      since = ENV.fetch("SINCE", "")
      [*("--since=#{since}" unless since.empty?), *Shellwords.split(ENV.fetch("IMPACT_OPTS", ""))]
    rescue ArgumentError => e
      abort "cannot read IMPACT_OPTS: #{e.message}"
    end
  end
end

ImpactTasks.define
