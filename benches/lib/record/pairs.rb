# frozen_string_literal: true

require_relative "copy"

module Benches
  # One way to run the suite. `product` is the file that it must leave in the project, if any.
  Contender = Struct.new(:name, :environment, :command, :product)

  # Runs a contender and the plain suite at the same moment, so that both meet the same noise.
  class Pairs
    Result = Struct.new(:plain, :contender, :product_bytes) do
      def ratio = contender.cpu_seconds / plain.cpu_seconds
    end

    def initialize(project, scratch, plain)
      @copies = %w[a b].map { |name| Copy.new(project, File.join(scratch, name)) }
      @plain = plain
    end

    # Yields each result with the path of the contender's product. The two swap copies after each pair.
    def run(contender, count)
      Array.new(count) do |index|
        copies = @copies.rotate(index)
        usages = race([@plain, contender], copies)
        check(contender, copies, usages)
        product = copies.last.path(contender.product)
        Result.new(*usages, File.size(product)).tap { |result| yield result, product }
      end
    end

    private

    def race(contenders, copies)
      processes = []
      contenders.zip(copies) { |contender, copy| processes << copy.start(contender.environment, contender.command) }
      processes.map(&:wait)
    ensure
      processes.each(&:stop)
    end

    # Failing tests are fine, as real suites have some, but a run that broke off measures nothing.
    def check(contender, copies, usages)
      plain, other = usages.map(&:status)
      raise Error, "the plain run exited #{plain}:\n#{copies.first.log_tail}" if plain > 1

      unless other <= 1 && File.size?(copies.last.path(contender.product))
        raise Error, "#{contender.name} exited #{other} or left no #{contender.product}:\n#{copies.last.log_tail}"
      end

      warn "warning: the plain run exited #{plain} and #{contender.name} exited #{other}" unless plain == other
    end
  end
end
