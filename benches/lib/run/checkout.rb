# frozen_string_literal: true

require "json"
require "open3"
require_relative "../record/copy"

module Benches
  # A scratch copy of a recorded project. It keeps the map, and starts without a local layer.
  class Checkout < Copy
    attr_reader :folder

    def initialize(project, destination)
      super
      forget
    end

    def layer = path("tmp/impact/local.bin")

    def forget = FileUtils.rm_f(layer)

    def start(environment, command) = MeteredProcess.new(environment, command, folder:, log: @log)

    # `impact run`'s JSON document, with its exit status under "exit".
    def report(impact, *options)
      output, errors, status = Open3.capture3(impact, "run", "--format", "json", *options, chdir: folder)
      raise Error, "impact run failed in #{folder}:\n#{errors}" unless [0, 1].include?(status.exitstatus)

      JSON.parse(output).merge("exit" => status.exitstatus)
    end
  end
end
