# frozen_string_literal: true

module ImpactRunner
  # One boot of the suite. Every process and worker appends whole lines to the same file of results.
  class Session
    MOST_FRAMES = 40
    FRAME = /\A(.+?):(\d+)(?::in .*)?\z/m
    # Where the frameworks exit with their result. SimpleCov passes it on.
    USUAL_EXIT = %r{/(minitest|test/unit|rspec/core/runner|cucumber/cli/main|simplecov)\.rb:}

    attr_reader :folder, :plan

    def initialize(folder)
      @folder = folder
      @starts = 0
      @plan = Plan.new(File.binread(File.join(folder, "plan")))
      # Opened now, since a test may stub File or fake the file system.
      @results, @stop = %w[results stop].map { |name| File.open(File.join(folder, name), "ab") }
    end

    # Requires the planned Minitest files, once.
    def load_files
      @load_files ||= plan.files_to_load("minitest").each do |path|
        require path
      rescue ScriptError, StandardError => e
        raise unless plan.optional?(path)

        write("unloadable", plan.relative(path), summary_of(e))
      end
    end

    # Places the items, and says which known cases exist. `loaded` are files that may have none left.
    def place(items, loaded)
      # One run may load its files in several batches.
      write("began") unless @under_way
      @under_way = true
      @began_in = Process.pid
      loaded.to_h { |path| [path, []] }.merge(items.group_by(&:path)).each { |path, own| place_file(path, own) }
    end

    # The runner has gone through all its cases.
    def ended
      real = plan.setting("real")
      $LOADED_FEATURES.each { |path| write("borrowed", path) if path.b.start_with?(real) } if real
      write("ended") unless stopped?
      @under_way = false
    end

    def filtered = write("filtered")

    # Numbers a case among those of its process.
    def next_start = @starts += 1

    def result(item, start, status, seconds, failure = nil)
      micros = (seconds.to_f * 1e6).clamp(0, 1e12).round
      write("result", *fields_of(item), Process.pid, start, status, micros, *(failure && details(failure)))
    end

    # An `abort` is an error. Any other exit than the framework's own goes unreported, and so stays in doubt.
    def exited(exit)
      return unless @began_in == Process.pid
      return write("exited", Process.ppid, 0) if exit.nil? || exit.success?
      return error("", exit) if exit.message != "exit"

      write("exited", Process.ppid, exit.status) if USUAL_EXIT.match?(Array(exit.backtrace).first.to_s.b)
    end

    def error(context, error)
      write("error", *details(Frameworks::Failure.new(summary_of(error), error.backtrace, context)))
    end

    def failed(item)
      @stop.syswrite("!") if plan.fail_fast? && !item.slot&.excused
    end

    def stopped? = plan.fail_fast? && @stop.size.positive?

    private

    def place_file(path, items)
      plan.place(path, items)
      known, unknown = items.partition(&:slot)
      write("loaded", path, known.map { |item| item.slot.number }.join(" "))
      unknown.select(&:rank).each { |item| write("found", *fields_of(item)) }
    end

    def fields_of(item) = [item.slot&.number, item.path, item.index, item.line, item.name, item.locator]

    def summary_of(error) = "#{error.class}: ".b + Frameworks.message_of(error)

    def details(failure) = [failure.message, failure.detail, frames(failure.backtrace)]

    def frames(backtrace)
      own = Array(backtrace).lazy.filter_map do |frame|
        _, file, line = FRAME.match(frame.to_s.b).to_a
        path = file && !file.start_with?("<", "(", "-e") && plan.relative(file)
        path + ":#{line}" if path && !path.start_with?("vendor/bundle/", "tmp/impact/", "bin/rails")
      end
      own.first(MOST_FRAMES).join("\n")
    end

    def write(*fields)
      @results.syswrite(Fields.join(fields))
    rescue IOError, SystemCallError
      # The case is then reported as not run; the suite goes on.
      nil
    end
  end
end
