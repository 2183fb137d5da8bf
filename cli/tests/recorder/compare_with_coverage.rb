#!/usr/bin/env ruby
# frozen_string_literal: true

# Checks that the recorder sees every line that Ruby's Coverage sees, test by test. Both watch the
# same run. The project's own map is left alone. Run it in any project, with `impact` on PATH:
#
#   compare_with_coverage.rb [COMMAND...]
#
# It prints the counts as JSON, and exits 1 if a line is missing.

require "json"
require "tmpdir"

# An exported map, asked about the (test, line) pairs that Coverage saw.
class Comparison
  def initialize(map)
    @sets = map["sets"]
    @ids = map["cases"].each_index.group_by { |id| map["cases"][id]["name"] }
    @test_files = map["cases"].to_h { |it| [it["test"], true] }
    @files = map["files"].to_h { |file| [file["path"], file] }
  end

  # A line that runs while a file loads belongs to the loading statement, and test files keep no lines.
  def judge(test, path, line, loaded)
    return :in_test_files if @test_files.key?(path)
    return :not_traced unless %w[required script].include?(@files.dig(path, "role"))

    nodes = nodes_at(path, line)
    return :matched if nodes["cases"].intersect?(@ids.fetch(test, []))

    loaded.include?(path) || (loaded.any? && nodes["symbols"].any?) ? :while_loading : :missing
  end

  private

  def nodes_at(path, line)
    set = @files[path]["lines"][line.to_s]
    set ? @sets[set] : { "cases" => [], "symbols" => [] }
  end
end

def witnessed(folder)
  Dir.glob("[0-9]*", base: folder).flat_map do |name|
    File.open("#{folder}/#{name}", "rb") do |file|
      [].tap { |tests| tests << Marshal.load(file) until file.eof? } # rubocop:disable Security/MarshalLoad
    end
  end
end

Dir.mktmpdir do |folder|
  map = "#{folder}/map.bin"
  environment = { "COVERAGE_WITNESS" => folder, "RUBYLIB" => [__dir__, *ENV.fetch("RUBYLIB", nil)].join(":"),
                  "RUBYOPT" => "-rcoverage_witness #{ENV.fetch("RUBYOPT", "")}" }
  system(environment, "impact", "record", "--map", map, "--", *ARGV, out: :err)
  abort "Nothing was recorded." unless File.exist?(map)

  comparison = Comparison.new(JSON.parse(IO.popen(["impact", "map", "export", "--map", map], &:read)))
  tests = witnessed(folder)
  counts = { tests: tests.size, matched: 0, while_loading: 0, in_test_files: 0, not_traced: 0, missing: 0 }
  tests.each do |test, lines, loaded|
    lines.each do |path, line|
      verdict = comparison.judge(test, path, line, loaded)
      counts[verdict] += 1
      warn "missing: #{test} ran #{path}:#{line}" if verdict == :missing
    end
  end
  puts JSON.generate(counts)
  exit counts[:missing].zero? && counts[:matched].positive?
end
