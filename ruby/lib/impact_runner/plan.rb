# frozen_string_literal: true

module ImpactRunner
  # A case as the runner has it. Once placed, it has a rank if it is to run, and a slot if impact knows it.
  Item = Struct.new(:path, :line, :name, :locator, :index, :slot, :rank)

  # What `impact run` asks for: the test files, and every case that it knows in them, wanted or not.
  class Plan
    Slot = Struct.new(:number, :rank, :local, :excused, :line, :locator, :name)
    TestFile = Struct.new(:framework, :rank, :slots)
    # After the selected cases, and before those that are to run last.
    UNLISTED = 1 << 31

    def initialize(text)
      @files = {}
      @folder = Dir.pwd.b
      @paths = {}
      @folders = {}
      (root, *@options), *rows = text.each_line.map { |line| Fields.split(line) }
      @prefix = "#{root}/".b
      rows.reduce(nil) { |file, (kind, *fields)| kind == "file" ? add_file(*fields) : add_slot(file, *fields) }
    end

    # Files that the plan does not list run too.
    def everything? = @options.include?("everything")

    # No case is left out, not even one that has passed on the same code.
    def whole_suite? = everything? && @files.each_value.all? { |file| file.slots.all?(&:rank) }

    # The command names no files of its own, so it may be given any.
    def adds_files? = @options.include?("add_files")

    def fail_fast? = @options.include?("fail_fast")

    def setting(name) = @options.find { |option| option.start_with?("#{name}=") }&.byteslice((name.size + 1)..)

    def wants_file?(path) = !file_rank(relative(path)).nil?

    # A system test that has never run here may lack its gems, and must not take the other tests with it.
    def optional?(path)
      own = relative(path)
      own&.start_with?("test/system/") && @files[own].slots.none? { |slot| slot.line.positive? }
    end

    def file_rank(path) = @files.key?(path) ? @files[path].rank : (UNLISTED if everything?)

    def paths(framework) = @files.select { |_, file| file.framework == framework }.keys

    def files_to_load(framework)
      wanted = paths(framework).select { |path| @files[path].rank }.sort_by { |path| @files[path].rank }
      wanted.map { |path| (@prefix + path).force_encoding(Encoding.find("filesystem")) }
    end

    # The file that is known to hold a case of this name, if only one does.
    def home_of(name)
      @homes ||= @files.each_with_object({}) do |(path, file), homes|
        file.slots.each { |slot| homes[slot.name] = (path if homes.fetch(slot.name, path) == path) }
      end
      @homes[name]&.then { |path| @prefix + path }
    end

    # Nil outside the project.
    def relative(path)
      @paths.fetch(path) do
        absolute = File.expand_path(path.b, @folder)
        inside = [absolute, real(absolute)].filter_map { |it| it.delete_prefix(@prefix) if it.start_with?(@prefix) }
        @paths[path] = inside.find { |candidate| @files.key?(candidate) } || inside.last
      end
    end

    # Gives one file's items their slots and ranks. An item that is not surely a known one runs.
    def place(path, items)
      Pairing.pair(items, @files[path]&.slots || [])
      unknown = file_rank(path) unless @options.include?("only_known")
      items.each_with_index do |item, index|
        item.index = index
        item.rank = item.slot ? item.slot.rank : unknown
      end
    end

    private

    # A runner may name thousands of files, in few folders.
    def real(path)
      return File.exist?(path) ? File.realpath(path).b : path if File.symlink?(path)

      folder, name = File.split(path)
      folder == path ? path : File.join(@folders[folder] ||= real(folder), name)
    end

    def add_file(path, framework, rank)
      @files[path] = TestFile.new(framework, (rank.to_i unless rank.empty?), [])
    end

    def add_slot(file, number, rank, flags, line, locator, name) # rubocop:disable Metrics/ParameterLists
      rank = rank.empty? ? nil : rank.to_i
      file.slots << Slot.new(number.to_i, rank, flags.include?("l"), flags.include?("x"), line.to_i, locator, name)
      file
    end
  end
end
