# frozen_string_literal: true

require "optparse"

# The benchmarks: whole-process measurements of the `impact` binary.
module Benches
  # A reason to stop that the user can act on.
  class Error < StandardError; end

  # What the benchmark commands share: parsing options, finding the binary and ending with a message.
  module CommandLine
    TARGET = ENV.fetch("CARGO_TARGET_DIR", File.expand_path("../../target", __dir__))

    # Yields the one path argument and the options, keyed by their long names.
    # Each switch is a list of arguments for OptionParser#on.
    def self.run(usage, switches, arguments = ARGV)
      parser = OptionParser.new("usage: #{usage}", 26)
      switches.each { |switch| parser.on(*switch) }
      options = {}
      paths = parser.parse(arguments, into: options)
      raise OptionParser::InvalidArgument, "expected one folder" unless paths.size == 1

      $stdout.sync = true
      yield File.expand_path(paths.first), options
    rescue OptionParser::ParseError => e
      stop(2, e.message, parser.help)
    rescue Error, SystemCallError => e
      stop(1, e.message)
    end

    def self.impact(options)
      path = File.expand_path(options.fetch(:impact, "#{TARGET}/release/impact"))
      raise Error, "#{path} is not there: run `cargo build --release`, or pass --impact" unless File.executable?(path)

      path
    end

    def self.count(options, name, default)
      value = options.fetch(name, default)
      raise OptionParser::InvalidArgument, "--#{name} needs a positive number" unless value&.positive?

      value
    end

    def self.stop(status, *messages)
      warn(*messages)
      exit status
    end
    private_class_method :stop
  end
end
