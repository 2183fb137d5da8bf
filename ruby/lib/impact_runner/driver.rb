# frozen_string_literal: true

require_relative "coverage_gate"

module ImpactRunner
  # Has a framework's adapter run the planned cases, and passes on their results.
  class Driver
    def initialize
      CoverageGate.install { session }
    end

    # A process and its forks serve the first framework that starts in it.
    def drives?(framework) = !ImpactRunner.session.nil? || @framework == framework

    def files(framework, given)
      kept = given.select { |path| plan.wants_file?(path) }
      (plan.adds_files? ? kept + plan.files_to_load(framework) : kept).uniq { |path| plan.relative(path) || path }
    end

    def start(framework, require_files: false)
      session.load_files if require_files && plan.adds_files?
      @claimed = ImpactRunner.claim || @claimed
      @framework = framework
    end

    def choose(framework, tests, loaded)
      items = tests.map do |test|
        path, line = test.place(plan)
        test.choice = Item.new((path && plan.relative(path)).to_s, line.to_i, test.name_in_source, test.locator)
      end
      @claimed.place(items, plan.paths(framework) & loaded.map { |path| plan.relative(path) })
    end

    def case_began(test)
      item = test.choice or return
      start = @claimed.next_start
      -> { report(test, item, start) if test.ran? }
    end

    def stopped? = @claimed.stopped?

    def ended = @claimed.ended

    def filtered = @claimed.filtered

    def error(context, error) = session.error(context, error)

    private

    def report(test, item, start)
      item.name = test.name
      test.retried.each { |failure| @claimed.result(item, start, :retried, 0, failure) }
      @claimed.result(item, start, test.status, test.seconds, test.failure)
      @claimed.failed(item) if test.status == :failed
    end

    def session = ImpactRunner.session || @claimed

    def plan = session.plan
  end
end
